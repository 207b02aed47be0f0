CELERY = "celery"
STATE = "jobtrace.celery.state"
# The tasks that one worker may begin in a second.
RATE_LIMIT = "jobtrace.celery.rate_limit"
# From the OpenTelemetry conventions for messaging.
QUEUE_NAME = "messaging.destination.name"
TASK_ID = "messaging.message.id"
COUNTDOWN = "countdown"
WAIT_FOR_RESULT = "wait for result"
