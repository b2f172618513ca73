/* Stands in for `flatpak run [--filesystem=PATH:ro] [--env=NAME=VALUE] COMMAND...`. Like Flatpak, it drops LD_PRELOAD,
   and gives the command its own processes, network, /tmp and runtime folder. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *line[128];
static int words;

#define ADD(...) for (char **word = (char *[]){__VA_ARGS__, NULL}; *word; word++) line[words++] = *word

int main(int argc, char **argv) {
    char *here = getcwd(NULL, 0);
    unsetenv("LD_PRELOAD");
    ADD("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp");
    ADD("--tmpfs", getenv("XDG_RUNTIME_DIR"), "--bind", here, here);
    while (strcmp(*argv++, "run")) {}
    for (; **argv == '-'; argv++) {
        char *option = strtok(*argv, "=");
        if (!strcmp(option, "--env")) {
            char *name = strtok(NULL, "=");
            ADD("--setenv", name, strtok(NULL, ""));
        } else if (!strcmp(option, "--filesystem")) {
            char *path = strtok(NULL, ":");
            ADD("--ro-bind", path, path);
        } else {
            return 2;
        }
    }
    while (*argv) line[words++] = *argv++;
    return execvp("bwrap", line);
}
