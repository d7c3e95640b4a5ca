/* Runs a command with CAP_PERFMON and no other capability. Start it as root. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    /* Root's next program gets those that are left. Dropping one that does not exist is harmless.
     */
    for (int capability = 0; capability < 64; capability++) {
        if (capability != CAP_PERFMON)
            prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
    }
    if (count > 1)
        execvp(arguments[1], arguments + 1);
    return 127;
}
