/* What the fronts need for attributes, occupancy, libraries and the linker. */
#pragma once

#include "api.h"

/* ---- module.c, kernels.c */

int function_set_attribute(void *function, int attribute, int value);
int module_make_library(void *module);
/* Gives `status` for a kernel of a library. */
int function_refuse_library(void *function, int status);
int function_name(const char **name, void *function);
/* Null past the last. */
const char *kernel_name_at(size_t index);

/* ---- code.c */

int function_check(void *function);
int function_blocks(int *blocks, void *function, int block_size, size_t shared_bytes);
int function_best_blocks(int *blocks, int *block_size, void *function, size_t shared_bytes, int limit);
int module_count(unsigned *count, void *module);
int module_list(void **functions, unsigned room, void *module);
/* Writes a complaint into `log`, if there is one and `status` is a failure. */
int explained(int status, char *log);
int linker_create(void **linker, char *log);
int linker_add(void *linker, const char *data, size_t size, bool is_text);
int linker_complete(void *linker, void **image, size_t *size);
int linker_destroy(void *linker);

/* The launch in either vendor's struct for one with attributes. */
#define LAUNCH_OF(config, values) \
    (&(struct launch){{(config)->gridDimX, (config)->gridDimY, (config)->gridDimZ}, \
                      {(config)->blockDimX, (config)->blockDimY, (config)->blockDimZ}, \
                      (config)->sharedMemBytes, values, NULL, 0})
