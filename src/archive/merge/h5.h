/* h5.h - HDF5's groups, attributes and datasets; each function ends the process if it fails */
#ifndef GW_H5_H
#define GW_H5_H

#include <hdf5.h>
#include <stdint.h>

/* Ends the process if `result` is an HDF5 failure; else returns it. */
hid_t gw_h5(hid_t result);

hid_t gw_h5_group(hid_t parent, const char *name);

/* `wanted`, changed as far as it must be to name something new in `group`. The caller owns it. */
char *gw_h5_free_name(hid_t group, const char *wanted);

hid_t gw_h5_text_type(void);
void gw_h5_text_attribute(hid_t object, const char *name, const char *text);
void gw_h5_integer_attribute(hid_t object, const char *name, int64_t value);

/* A dataset with its `units`. It is compressed if `chunk` is given, and its first dimension can
 * then grow. Where floating-point values are not written, they are NaN. */
hid_t gw_h5_dataset(hid_t parent, const char *name, const char *units, hid_t type, int rank,
                    const hsize_t *size, const hsize_t *chunk);
void gw_h5_write(hid_t dataset, int rank, const hsize_t *start, const hsize_t *count,
                 const void *data);

#endif
