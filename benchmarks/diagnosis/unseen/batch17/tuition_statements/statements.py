import functools

from jinja2 import Template
from models import Checkpoint, Student
from sqlalchemy import select
from sqlalchemy.orm import selectinload

PAGE = Template("<h1>{{ family }}</h1>{% for cents in fees %}<p>{{ '%.2f' % (cents / 100) }}</p>{% endfor %}\n")


def checkpointed(stage):
    @functools.wraps(stage)
    def wrapper(session):
        result = stage(session)
        session.add(Checkpoint(stage=stage.__name__))
        session.commit()
        return result

    return wrapper


@checkpointed
def enrolled(session):
    return session.scalars(select(Student).options(selectinload(Student.fees)).order_by(Student.id)).all()


def accounts(students):
    for student in students:
        family = student.family
        fees = sorted(fee.cents for fee in student.fees)
        yield {"family": family, "fees": fees}


def pages(accounts):
    for account in accounts:
        if sum(account["fees"]):
            yield PAGE.render(account)
