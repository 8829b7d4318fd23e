/* h5.c - HDF5's groups, attributes and datasets */
#include "archive/merge/h5.h"

#include <errno.h>
#include <math.h>

#include "util/vec.h"

hid_t gw_h5(hid_t result)
{
    if (result < 0)
        gw_die("can't write the HDF5 file: %s", errno ? strerror(errno) : "the library refused");
    return result;
}

hid_t gw_h5_group(hid_t parent, const char *name)
{
    return gw_h5(H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

char *gw_h5_free_name(hid_t group, const char *wanted)
{
    for (int tries = 1;; tries++) {
        char *name =
            tries > 1 ? gw_format("%.1000s_%d", wanted, tries) : gw_format("%.1000s", wanted);
        for (char *slash; (slash = strchr(name, '/'));)
            *slash = '_';
        if (*name && strcmp(name, ".") && !gw_h5(H5Lexists(group, name, H5P_DEFAULT)))
            return name;
        free(name);
    }
}

hid_t gw_h5_text_type(void)
{
    hid_t type = gw_h5(H5Tcopy(H5T_C_S1));
    gw_h5(H5Tset_size(type, H5T_VARIABLE));
    gw_h5(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

static void write_attribute(hid_t object, const char *name, hid_t type, const void *value)
{
    hid_t space = gw_h5(H5Screate(H5S_SCALAR));
    hid_t attribute = gw_h5(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    gw_h5(H5Awrite(attribute, type, value));
    H5Aclose(attribute);
    H5Sclose(space);
}

void gw_h5_text_attribute(hid_t object, const char *name, const char *text)
{
    hid_t type = gw_h5_text_type();
    write_attribute(object, name, type, &text);
    H5Tclose(type);
}

void gw_h5_integer_attribute(hid_t object, const char *name, int64_t value)
{
    write_attribute(object, name, H5T_NATIVE_INT64, &value);
}

hid_t gw_h5_dataset(hid_t parent, const char *name, const char *units, hid_t type, int rank,
                    const hsize_t *size, const hsize_t *chunk)
{
    hsize_t most[] = {H5S_UNLIMITED, size[rank - 1]};
    hid_t space = gw_h5(H5Screate_simple(rank, size, chunk ? most : NULL));
    hid_t creation = gw_h5(H5Pcreate(H5P_DATASET_CREATE)),
          access = gw_h5(H5Pcreate(H5P_DATASET_ACCESS));
    /* Whole chunks are written once, so a cache would only hold memory. */
    gw_h5(H5Pset_chunk_cache(access, 0, 0, 1));
    if (chunk) {
        gw_h5(H5Pset_chunk(creation, rank, chunk));
        gw_h5(H5Pset_shuffle(creation));
        gw_h5(H5Pset_deflate(creation, 1));
    }
    if (H5Tget_class(type) == H5T_FLOAT)
        gw_h5(H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN}));
    hid_t dataset = gw_h5(H5Dcreate2(parent, name, type, space, H5P_DEFAULT, creation, access));
    gw_h5_text_attribute(dataset, "units", units);
    H5Pclose(access);
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

void gw_h5_write(hid_t dataset, int rank, const hsize_t *start, const hsize_t *count,
                 const void *data)
{
    if (!count[rank - 1])
        return;
    hid_t type = gw_h5(H5Dget_type(dataset)), place = gw_h5(H5Dget_space(dataset));
    hid_t shape = gw_h5(H5Screate_simple(rank, count, NULL));
    gw_h5(H5Sselect_hyperslab(place, H5S_SELECT_SET, start, NULL, count, NULL));
    gw_h5(H5Dwrite(dataset, type, shape, place, H5P_DEFAULT, data));
    H5Sclose(shape);
    H5Sclose(place);
    H5Tclose(type);
}
