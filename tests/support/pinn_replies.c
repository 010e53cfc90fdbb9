#include "tests/support/pinn_replies.h"

Response run_spec(Client *client, const json_t *spec) {
    Buffer text = {0};
    json_write(&text, spec);
    Response job = run_job(client, "%s", text.data);
    buffer_free(&text);
    return job;
}

Response expect_verdict(Response job, const char *verdict) {
    require(json_equals_at(job.json, "result.verdict", verdict), "the verdict is %s, not %s: %s",
            text_at(job, "result.verdict"), verdict, text_at(job, "result.summary"));
    return job;
}

double listed_at(Response response, const char *path, size_t index) {
    const json_t *item = json_array_get(json_at(response.json, path), index);
    require(json_is_number(item), "no number at %s[%zu] in %.300s", path, index, response.text);
    return json_number_value(item);
}

Buffer latest_checkpoint(Client *client, int job) {
    Response file = assert_status(http_get(client, "/jobs/%d/checkpoints/latest", job), 200);
    Buffer copy = {0};
    buffer_append(&copy, file.text, file.size);
    return copy;
}

void assert_same_checkpoint(Client *client, int job, int other_job) {
    Buffer one = latest_checkpoint(client, job), other = latest_checkpoint(client, other_job);
    require(one.size == other.size && memcmp(one.data, other.data, one.size) == 0, "jobs %d and %d differ", job,
            other_job);
    buffer_free(&one);
    buffer_free(&other);
}
