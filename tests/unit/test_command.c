// A stored command line keeps what tells jobs apart, and no credential.
#include <string.h>

#include "common/system/command.h"
#include "tests/unit/support/unit.h"

// In `arguments`, a bar ends each. Nothing may be left behind the joined text.
static void expect_joined(const char *arguments, const char *joined) {
    char *buffer = unit_defer(free, gpui_format("%s", arguments));
    size_t length = strlen(buffer);
    for (size_t i = 0; i < length; i++) {
        if (buffer[i] == '|') {
            buffer[i] = '\0';
        }
    }
    gpui_join_arguments(buffer, length);
    assert_string_equal(buffer, joined);
    for (size_t i = strlen(joined); i < length; i++) {
        assert_int_equal(buffer[i], '\0');
    }
}

TEST(ordinary_arguments_are_kept) {
    expect_joined("python|train.py|--lr=0.1|--max-tokens|512|--key-file|a.pem|",
                  "python train.py --lr=0.1 --max-tokens 512 --key-file a.pem");
    expect_joined("job|--auth|--verbose|", "job --auth --verbose");
    expect_joined("job|https://example.org/a@b|", "job https://example.org/a@b");
    expect_joined("python|-u|a.py|--bypass|1|--user|ana|", "python -u a.py --bypass 1 --user ana");
    expect_joined("job|hf_hub_download_cache_folder|task-Abcdefghijklmnopq|",
                  "job hf_hub_download_cache_folder task-Abcdefghijklmnopq");
    expect_joined("cut|sho", "cut sho");
    expect_joined("renamed||||", "renamed");
    expect_joined("", "");
}

TEST(credentials_are_masked) {
    expect_joined("job|--api-key|abcdef|--steps|5|", "job --api-key *** --steps 5");
    expect_joined("job|--Password=abc def|next|", "job --Password=*** next");
    expect_joined("env|HF_TOKEN=abcdef|job|", "env HF_TOKEN=*** job");
    expect_joined("job|--token|a|", "job --token *");
    expect_joined("job|postgres://ana:abcdef@db/x|", "job postgres://ana:***@db/x");
    expect_joined("job|https://abcdef@host/x|", "job https://***@host/x");
    expect_joined("curl|-H|Authorization: Bearer abcdef|", "curl -H Authorization:***");
}

TEST(credentials_inside_a_script_are_masked) {
    expect_joined("sh|-c|job --token abcdef --steps 5|", "sh -c job --token *** --steps 5");
}

TEST(credentials_in_less_usual_forms_are_masked) {
    expect_joined("sh|-c|job --token \\\n abcdef|", "sh -c job --token ***");
    expect_joined("sh|-c|job --password 'a bcdef'|", "sh -c job --password ***");
    expect_joined("curl|-H|Authorization:Bearer abcdef|", "curl -H Authorization:***");
    expect_joined("job|--token|-abcdef|", "job --token ***");
    expect_joined("job|{\"api_key\": \"abcdef\"}|", "job {\"api_key\":***");
    expect_joined("job|wandb.api_key|abcdef|", "job wandb.api_key ***");
    expect_joined("job|s3://id:abc/def@host/x|", "job s3://id:***@host/x");
}

TEST(a_password_with_an_at_sign_is_masked_whole) {
    expect_joined("job|postgres://ana:abc@def@db/x|", "job postgres://ana:***@db/x");
}

TEST(credentials_with_no_telling_name_are_masked) {
    expect_joined("job|hf_AbcdefghijklmnopQ|5|", "job hf_*** 5");
    expect_joined("curl|-u|ana:abc def|x|", "curl -u ana:*** x");
    expect_joined("sh|-c|curl --user ana:abcdef x|", "sh -c curl --user ana:*** x");
}
