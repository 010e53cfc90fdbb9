// Finding the datasets that a spec names, and handing their files to a kind.
#include "api/formats/job_datasets.h"
#include "tests/support/test.h"

TEST(ids_are_found_through_objects_and_lists) {
    json_t *spec = json_loads("{\"data\": {\"dataset\": 4, \"datasets\": [7, 4]},"
                              " \"runs\": [{\"data\": {\"t\": [1]}}, {}, {\"data\": {\"dataset\": 9}}]}",
                              0, NULL);
    const char *const paths[] = {"data.dataset", "data.datasets.*", "runs.*.data.dataset", "absent.*", NULL};
    json_t *found = job_datasets_named(paths, spec);
    json_t *expected = json_pack("{si si si si}", "/data/dataset", 4, "/data/datasets/0", 7, "/data/datasets/1", 4,
                                 "/runs/2/data/dataset", 9);
    assert_true(json_equal(found, expected));
    json_decref(expected);
    json_decref(found);
    json_decref(spec);
}

TEST(each_dataset_gets_its_own_file) {
    json_t *descriptions =
        json_loads("[{\"id\": 4, \"size\": 2}, {\"id\": 9, \"size\": 3, \"encoding\": \"latin-1\"}]", 0, NULL);
    Buffer storage = {0};
    JobDatasets datasets;
    Error error = {0};
    assert_succeeds(job_datasets_read(descriptions, (Bytes){"abcde", 5}, &storage, &datasets, &error), error);
    const JobDataset *second = job_dataset(datasets, json_object_get(json_array_get(descriptions, 1), "id"));
    assert_int_equal(second->file.size, 3);
    assert_memory_equal(second->file.data, "cde", 3);
    assert_string_equal(second->encoding, "latin-1");
    assert_null(datasets.items[0].encoding);
    assert_null(job_dataset(datasets, NULL));
    assert_false(job_datasets_read(descriptions, (Bytes){"abcd", 4}, &storage, &datasets, &error));
    buffer_free(&storage);
    json_decref(descriptions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_found_through_objects_and_lists),
        cmocka_unit_test(each_dataset_gets_its_own_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
