#include "trace/inspect.h"

#include <fcntl.h>

#include "trace/proc.h"

bool inspect_is_stopped(pid_t pid)
{
	struct proc_stat state;
	return proc_read_stat(AT_FDCWD, proc_path(pid, "stat").text, &state) &&
	       (state.state == 'T' || state.state == 't');
}
