/* The family's own kernels, as guests of the simulator. The test puts their source in the place of the word below. */
#include "host_kernels.h"

SOURCE

static struct guest_access access_of(struct part *it, bool writes) {
    word last = index_of(*it, (struct place){it->count - 1, it->rows - 1, it->columns - 1, it->parts - 1});
    return (struct guest_access){(void **)&it->at, last + 1, it->is_double ? 8 : 4, writes};
}

static size_t list(struct job *job, struct guest_access *all, bool writes, bool measures, size_t statuses, size_t pivots) {
    size_t count = 0;
    all[count++] = access_of(&job->a, writes);
    if (job->from.at) all[count++] = access_of(&job->from, false);
    if (job->sizes) all[count++] = (struct guest_access){(void **)&job->sizes, slots(*job), 4, measures};
    if (job->status) all[count++] = (struct guest_access){(void **)&job->status, statuses, 4, true};
    if (job->pivots) all[count++] = (struct guest_access){(void **)&job->pivots, pivots * job->pivot_words, 4, true};
    return count;
}

#define GUEST(name, writes, measures, statuses, pivots) \
    static size_t list_##name(void *parameter, struct guest_access *all) { \
        struct job *job = parameter; \
        return list(job, all, writes, measures, statuses, pivots); \
    } \
    static void run_##name(void *job, const unsigned grid[3]) { EACH_BLOCK(grid) solver_##name(*(struct job *)job); } \
    static const struct guest guest_##name = {"solver_" #name, sizeof(struct job), list_##name, run_##name};

#define LEAST (job->a.rows < job->a.columns ? job->a.rows : job->a.columns)
GUEST(measure, job->halves, true, 0, 0)
GUEST(copy, true, false, 0, 0)
GUEST(find, false, false, 1, 0)
GUEST(scale, true, false, job->by_column ? 1 : slots(*job), LEAST)
GUEST(factor, true, false, 1, LEAST)
GUEST(swap, true, false, 0, job->panel)

const struct guest *guest_named(const char *name) {
    const struct guest *all[] = {&guest_measure, &guest_copy, &guest_find, &guest_scale, &guest_factor, &guest_swap, NULL}, **it = all;
    while (*it && strcmp((*it)->name, name)) it++;
    return *it;
}
