/* A library that crashes if exit tears it down under a call. It adds its handler in the middle of that call. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic int inside;

static void tear_down(void) {
    if (inside) abort();
    printf("library ");
}

static void stay(const char *place) {
    if (strcmp(getenv("BUSY_IN"), place)) return;
    inside = 1;
    atexit(tear_down);
    fclose(fopen("inside", "w"));
    if (!strcmp(place, "exit")) exit(3);
    if (strcmp(place, "short call")) sleep(20);
    usleep(20000);
    inside = 0;
}

__attribute__((constructor)) static void on_load(void) { stay("loading"); }

int hipRuntimeGetVersion(int *out) {
    *out = 60200000;
    return 0;
}

int hipInit(void) {
    stay("endless call");
    stay("short call");
    stay("exit");
    return 0;
}
