"""The names on shell stages: spawn spans that were seen in /proc. docs/integrations/shell.md describes them."""

# Their value of START_METHOD.
DESCENDANT = "descendant"
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")

PEAK_MEMORY = "jobtrace.child.peak_memory"
READ_BYTES = "jobtrace.child.read_bytes"
WRITTEN_BYTES = "jobtrace.child.written_bytes"
DISK_READ_BYTES = "jobtrace.child.disk_read_bytes"
DISK_WRITTEN_BYTES = "jobtrace.child.disk_written_bytes"

# Where a bash script started it, such as "job.sh:12": the last line of the script's whole command.
SCRIPT_LINE = "jobtrace.child.script_line"

# What it was mostly seen waiting for.
WAITS_ON = "jobtrace.child.waits_on"
TIMER = "timer"
DISK = "disk"
SOCKET = "socket"
PIPE = "pipe"
LOCK = "lock"
# On a child: its standard input is a pipe that the job had already, as one from another child.
READS_A_PIPE = "jobtrace.child.reads_a_pipe"
# For a wait on a socket, the address and port at its other end.
PEER = "jobtrace.child.peer"

# On a command: how long it stood still because its parent didn't read its output. While that lasts, the seconds after
# its start at which it began.
UNREAD_S = "jobtrace.child.unread_s"
UNREAD_SINCE_S = "jobtrace.child.unread_since_s"
# On a command that left a program running with its output: that program, and the seconds by which it had itself ended.
HELD_OPEN_BY = "jobtrace.child.held_open_by"
ENDED_BY_S = "jobtrace.child.ended_by_s"

# On a pipe's stages: the names of them all, and how long this one was the limit.
PIPELINE = "jobtrace.child.pipeline"
LIMITING_S = "jobtrace.child.limiting_s"
# On a span for one period in which a stage was the limit: that stage's name.
TURN_OF = "jobtrace.child.turn_of"

# On a span for a stretch of commands that were too brief for spans of their own: the programs glimpsed most.
BRIEF = "jobtrace.child.brief"
