/* What correct programs see: results, deferral, faults and the controls. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define BEHAVIOUR(name) static void name(bool wrong __attribute__((unused)))

BEHAVIOUR(kernels_compute) {
    float a = 2, values[N] = {[N - 1] = 3};
    DO(COPY(x, values, BYTES, one) ?: COPY(y, x, BYTES, one) ?: RUN(one, "saxpy", &a, &x, &y, &n));
    DO(COPY(values, y, BYTES, one) ?: API(StreamSynchronize)(one));
    CHECK(values[0] == 0 && values[N - 1] == 9);
    DO(FILL(x, 20, N, one) ?: FILL(y, 21, N, one) ?: RUN(one, "add", &x, &y, &y, &n) ?: RUN(one, "increment", &y, &n));
    CHECK(last_of(y, one) == 42);
}

BEHAVIOUR(packed_parameters_are_aligned) {
    struct { signed char a; double b; short c; void *out; } packed = {-1, 0.5, 300, pinned};
    size_t size = sizeof packed;
    void *extra[] = {PICK(HIP_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_POINTER), &packed,
                     PICK(HIP_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_BUFFER_SIZE), &size,
                     PICK(HIP_LAUNCH_PARAM_END, CU_LAUNCH_PARAM_END)};
    Function mixed;
    DO(API(ModuleGetFunction)(&mixed, module, "mixed") ?: LAUNCH(mixed, 1, 1, 1, 1, 1, 1, 0, one, NULL, extra));
    DO(API(StreamSynchronize)(one));
    CHECK(*(double *)pinned == 299.5);
}

BEHAVIOUR(fresh_memory_is_not_zero) { CHECK(last_of(x, one) && pinned[0]); }

BEHAVIOUR(a_queued_copy_sees_later_host_writes) {
    sim_reset(0);
    pinned[N - 1] = 1;
    DO(COPY(x, pinned, BYTES, one));
    pinned[N - 1] = 2;
    CHECK(last_of(x, one) == 2);
}

BEHAVIOUR(only_hip_reads_pageable_memory_at_once) {
    unsigned pageable[N] = {[N - 1] = 1};
    sim_reset(0);
    DO(COPY(x, pageable, BYTES, one));
    pageable[N - 1] = 2;
    CHECK(last_of(x, one) == PICK(1, 2));
}

BEHAVIOUR(the_seed_decides_the_order_of_independent_work) {
    bool won[2] = {0};
    for (int seed = 0; seed < 32; seed++) {
        sim_reset(seed);
        DO(FILL(x, 0, N, one) ?: FILL(x, 1, N, two) ?: SYNCHRONIZE_DEVICE());
        won[last_of(x, one)] = true;
    }
    CHECK(won[0] && won[1]);
    sim_reset(0);
}

static void *wait_for_one(void *unused) {
    use_device(0);
    DO(API(StreamSynchronize)(one));
    return unused;
}

BEHAVIOUR(held_work_blocks_a_wait_until_it_is_released) {
    pthread_t waiter;
    sim_hold(true);
    DO(FILL(x, 7, N, one));
    DO(pthread_create(&waiter, NULL, wait_for_one, NULL));
    while (!state().blocked_threads) sched_yield();
    CHECK(API(StreamQuery)(one) == 600 && state().pending_work == 1);
    sim_hold(false);
    DO(pthread_join(waiter, NULL));
    CHECK(!state().pending_work);
}

BEHAVIOUR(polling_ends_and_allows_a_free) {
    DO(FILL(x, 7, N, one) ?: API(EventRecord)(event, one));
    while (API(EventQuery)(event) == 600) continue;
    DO(FREE(x));
}

static sem_t called;
static Status reported;

static void report(Stream stream, Status status, void *data) {
    CHECK(stream == data);
    reported = status;
    sem_post(&called);
}

BEHAVIOUR(a_callback_fires_unasked_and_allows_a_free) {
    DO(sem_init(&called, 0, 0));
    DO(FILL(pinned, 7, N, one));
    order(one, two);
    DO(API(StreamAddCallback)(two, report, two, 0));
    DO(sem_wait(&called));
    CHECK(!reported && pinned[0] == 7);
    DO(FREE_PINNED(pinned));
}

#if !defined(HIP_VERSION) || HIP_VERSION >= 50700000
static void increment(void *counter) { ++*(int *)counter; }

BEHAVIOUR(a_host_function_never_runs_after_a_fault) {
    int runs = 0;
    sim_hold(true);
    DO(API(LaunchHostFunc)(one, increment, &runs) ?: launch(one, "trap", NULL));
    DO(API(LaunchHostFunc)(one, increment, &runs));
    sim_hold(false);
    CHECK(API(StreamSynchronize)(one) == 719 && runs == 1);
}
#endif

BEHAVIOUR(a_fault_sticks_to_its_device_and_reaches_callbacks_before_hip_7) {
    sim_hold(true);
    DO(sem_init(&called, 0, 0));
    DO(launch(one, "trap", NULL) ?: API(StreamAddCallback)(one, report, one, 0));
    sim_hold(false);
#if HIP_VERSION_MAJOR >= 7
    CHECK(hipStreamSynchronize(one) == 719 && sem_trywait(&called));
#else
    CHECK(!sem_wait(&called) && reported == 719);
#endif
    CHECK(FILL(x, 1, N, two) == 719 && ALLOCATE(&y, 1) == 719 && FREE(x) == 719);
    use_device(1);
    DO(ALLOCATE(&y, 1));
}

BEHAVIOUR(events_time_the_work_between_them) {
    Event end;
    unsigned long long cycles = 5000000;
    float milliseconds;
    DO(CREATE_EVENT(&end) ?: API(EventRecord)(event, one) ?: RUN(one, "spin", &cycles) ?: API(EventRecord)(end, one));
    DO(API(EventSynchronize)(end) ?: API(EventElapsedTime)(&milliseconds, event, end));
    CHECK(milliseconds > 5 && milliseconds < 5.1);
}

BEHAVIOUR(capture_runs_nothing_and_each_replay_runs_all) {
    DO(FILL(x, 0, N, one) ?: API(StreamBeginCapture)(one, GLOBAL_MODE) ?: RUN(one, "increment", &x, &n));
    Executable graph = end_capture(one);
    CHECK(last_of(x, one) == 0);
    DO(API(GraphLaunch)(graph, one) ?: API(GraphLaunch)(graph, one));
    CHECK(last_of(x, one) == 2);
}

BEHAVIOUR(the_chosen_call_fails_once) {
    sim_fail(2, PICK("hipMalloc", "cuMemAlloc"), 12345);
    DO(ALLOCATE(&y, 1) ?: FILL(x, 1, N, one));
    CHECK(!state().failure_fired && (int)ALLOCATE(&y, 1) == 12345 && state().failure_fired);
    DO(ALLOCATE(&y, 1));
}

BEHAVIOUR(memory_runs_out_and_comes_back) {
    unsigned *more;
    sim_set_device_memory(3 * BYTES - 1);
    CHECK(ALLOCATE(&more, BYTES) == 2 && ALLOCATE(&more, SIZE_MAX) == 2);
    DO(FREE(x) ?: ALLOCATE(&more, BYTES));
}

BEHAVIOUR(live_objects_are_counted) {
    struct sim_live live = state().live;
    CHECK(live.device_memory == 2 && live.pinned_memory == 1);
    CHECK(live.streams == 2 && live.events == 1 && live.modules == 1);
    DO(FREE(x) ?: FREE_PINNED(pinned));
    DO(API(StreamDestroy)(one) ?: API(EventDestroy)(event) ?: API(ModuleUnload)(module));
    live = state().live;
    CHECK(live.device_memory == 1 && !live.pinned_memory && live.streams == 1 && !live.events && !live.modules);
}

static void exit_if_of_process(const char *text, void *code) {
    if (!strncmp(text, "process:", strlen("process:"))) _exit(*(int *)code);
}

BEHAVIOUR(a_forked_child_cannot_use_the_driver) {
    int status;
    fflush(stdout);
    if (!fork()) {
        sim_violations(exit_if_of_process, &(int){FREE(x)});
        _exit(0);
    }
    wait(&status);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

#ifdef __HIP_PLATFORM_AMD__
BEHAVIOUR(properties_agree_with_attributes) {
    hipDeviceProp_t properties;
    int height;
    DO(hipGetDeviceProperties(&properties, 1));
    DO(hipDeviceGetAttribute(&height, hipDeviceAttributeMaxTexture3DHeight, 1));
    CHECK(properties.maxTexture3D[1] == height && height == sim_fact(1, "maxTexture3D", 1));
    CHECK(properties.maxTexture3D[0] != height && !strcmp(properties.gcnArchName, "gfx1100"));
}
#endif

const struct scenario behaviours[] = {
    SCENARIO(kernels_compute, NULL),
    SCENARIO(packed_parameters_are_aligned, NULL),
    SCENARIO(fresh_memory_is_not_zero, NULL),
    SCENARIO(a_queued_copy_sees_later_host_writes, NULL),
    SCENARIO(only_hip_reads_pageable_memory_at_once, NULL),
    SCENARIO(the_seed_decides_the_order_of_independent_work, NULL),
    SCENARIO(held_work_blocks_a_wait_until_it_is_released, NULL),
    SCENARIO(polling_ends_and_allows_a_free, NULL),
    SCENARIO(a_callback_fires_unasked_and_allows_a_free, NULL),
#if !defined(HIP_VERSION) || HIP_VERSION >= 50700000
    SCENARIO(a_host_function_never_runs_after_a_fault, NULL),
#endif
    SCENARIO(a_fault_sticks_to_its_device_and_reaches_callbacks_before_hip_7, NULL),
    SCENARIO(events_time_the_work_between_them, NULL),
    SCENARIO(capture_runs_nothing_and_each_replay_runs_all, NULL),
    SCENARIO(the_chosen_call_fails_once, NULL),
    SCENARIO(memory_runs_out_and_comes_back, NULL),
    SCENARIO(live_objects_are_counted, NULL),
    SCENARIO(a_forked_child_cannot_use_the_driver, NULL),
#ifdef __HIP_PLATFORM_AMD__
    SCENARIO(properties_agree_with_attributes, NULL),
#endif
    {0},
};
