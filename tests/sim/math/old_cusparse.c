/* As much of cuSPARSE 12.3 as makes a handle. */
int cusparseGetProperty(int which, int *value) { return *value = which ? 3 : 12, 0; }
int cusparseCreate(void **handle) { return *handle = (void *)cusparseCreate, 0; }
int cusparseSetStream(void *handle, void *stream) { return (void)stream, !handle; }
int cusparseDestroy(void *handle) { return !handle; }
