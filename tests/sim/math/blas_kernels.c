/* The family's own kernel, as a guest of the simulator. The test puts its source in the place of the word below. */
#include "host_kernels.h"

SOURCE

static size_t list(void *parameter, struct guest_access *all) {
    struct job *job = parameter;
    size_t count = 0;
    if (job->len) all[count++] = (struct guest_access){(void **)&job->at, ((job->len - 1) * job->step + 1) * job->parts, job->size, false};
    /* The first of two launches has no count of its sums, so that of a block for each 2^15 elements stands here. */
    size_t sums = job->summed ? job->summed : (job->len + 32767) / 32768;
    if (sums > 1) all[count++] = (struct guest_access){(void **)&job->sums, sums, 8, !job->summed};
    all[count++] = (struct guest_access){(void **)&job->result, 1, job->size, true};
    return count;
}

static void run(void *job, const unsigned grid[3]) { EACH_BLOCK(grid) blas_mend_norm(*(struct job *)job); }

const struct guest *guest_named(const char *name) {
    static const struct guest guest = {"blas_mend_norm", sizeof(struct job), list, run};
    return strcmp(name, guest.name) ? NULL : &guest;
}
