CELERY = "celery"
STATE = "jobtrace.celery.state"
# From the OpenTelemetry conventions for messaging.
QUEUE_NAME = "messaging.destination.name"
TASK_ID = "messaging.message.id"
COUNTDOWN = "countdown"
RETRY_DELAY = "retry delay"
WAIT_FOR_RESULT = "wait for result"
