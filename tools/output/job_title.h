// Names the job that a process's cgroup stands for.
#ifndef GPUI_OUTPUT_JOB_TITLE_H
#define GPUI_OUTPUT_JOB_TITLE_H

// A Slurm job, pod or container where the path names one, else the text itself; as a new string.
char *gpui_job_title(const char *recorded);

#endif
