"""The recorder: the part of jobtrace that runs inside the job, on little of the standard library."""
