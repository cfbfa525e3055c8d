// A stored command line keeps what is known to be harmless, and nothing else.
#include <stdio.h>
#include <string.h>

#include "common/system/command.h"
#include "tests/unit/support/unit.h"

// In `arguments`, a bar ends each. The result holds until the next call.
static const char *filtered(const char *arguments, enum gpui_command_owner owner) {
    static char command[256];
    char *buffer = unit_defer(free, gpui_format("%s", arguments));
    size_t length = strlen(buffer);
    for (char *bar = strchr(buffer, '|'); bar; bar = strchr(bar + 1, '|')) {
        *bar = '\0';
    }
    gpui_filter_command(buffer, length, owner, command, sizeof command);
    return command;
}

// A # stands for the secret.
static const char *const forms[] = {
    "mysql|-p#",
    "mysql|-u|root|-p#|db",
    "sshpass|-p|#|ssh",
    "redis-cli|-a|#",
    "7z|x|-p#|a.7z",
    "wandb|login|#",
    "huggingface-cli|login|--token|#",
    "docker|login|-u|ana|-p|#",
    "job|--set|db.password|#",
    "job|--set|db.password=#",
    "job|--set=db.password=#",
    "job|[\"--token\",\"#\"]",
    "job|--args=[\"--token\", \"#\"]",
    "job|--password|#",
    "job|--password=#",
    "job|-password|#",
    "job|-password=#",
    "job|--db-pass|#",
    "job|--pwd=#",
    "job|--api-key|#",
    "job|--apiKey=#",
    "job|--hf_token|#",
    "job|--token|-#",
    "job|--token|--#",
    "job|--token|1|#",
    "job|--token|#,#",
    "job|--pin|#",
    "job|--otp=#",
    "job|--passcode|#",
    "job|--dbPw|#",
    "job|--password-value|#",
    "job|--client-secret|#",
    "job|--license|#",
    "job|+trainer.logger.api_key=#",
    "job|wandb.api_key|#",
    "job|SOLVER.TOKEN|#",
    "env|AWS_SECRET_ACCESS_KEY=#|job",
    "env|GITHUB_PAT=#|job",
    "java|-Dssl.keyStorePassword=#",
    "job|{\"token\": \"#\"}",
    "job|{'a':'#'}",
    "job|password = #",
    "job|api_key:|#",
    "job|Server=db;Uid=ana;Pwd=#;",
    "job|postgres://ana:#@db/x",
    "job|redis://:#@db",
    "job|https://#@git/x",
    "job|https://store/x?sv=1&sig=#",
    "job|https://hub/?t=#",
    "job|--notify|https://hooks.example/services/T0/B0/#",
    "job|--hook=https://h.example/#/a.json",
    "job|hooks.example/api/webhooks/1/#",
    "job|s3://id:#@host/x.csv",
    "job|ana:#@host:a.txt",
    "job|ana/#@db",
    "curl|-H|Authorization: Bearer #",
    "curl|-H|Authorization:|Bearer|#",
    "curl|-H|X-Api-Key: #",
    "curl|-b|id=#",
    "curl|-u|ana:#",
    "curl|-uana:#",
    "curl|--user=ana:#",
    "smbclient|-U|ana%#",
    "openssl|enc|-k|#",
    "openssl|enc|-pass|pass:#",
    "ldapsearch|-w|#",
    "job|hf_#",
    "job|sk-proj-#",
    "job|eyJhbGci.#.#",
    "job|-----BEGIN PRIVATE KEY-----\n#",
    "job|#==",
    "job|--token|#=5",
    "bash|-c|job #",
    "bash|-lc|export A=#; job",
    "sh|-c|#",
    "sh|-e|-c|#.sh",
    "bash|-o|pipefail|-c|job -p#",
    "bash|-s|#",
    "sh|-c|job|name|#",
    "python|-c|login('#')",
    "python3.11|-uc|#",
    "python|-c#",
    "python|-X|#|-c|#",
    "perl|-e|#",
    "node|--eval|f(\"#\")",
    "python|train.py|--token|#",
    "python|-m|wandb|login|#",
    "python train.py --token #",
    "worker: ana:#@db idle||||",
    "gunicorn: worker [#]",
    "sh -c job '#'",
    "ana:#@db",
    "TOKEN=# job",
    "job|--token \\\n #",
};

// Here nothing says that a secret comes, so only its spelling can.
static const char *const unannounced_forms[] = {
    "job|#",
    "job|train|#",
    "job|--name|#",
    "job|--name=#",
    "job|-x|#",
    "job|-#",
    "job|--|#",
    "job|model=#",
    "job|#=",
    "job|#=1",
    "job|/no/such/#",
    "python|a.py|#",
    "job #",
    "node2vec|#",
    "python|//#@host/a.py",
    "python|ana/#@db/a.py",
};

static void expect_hidden(const char *form, const char *secret) {
    char arguments[256] = "";
    for (size_t used = 0; *form; form++) {
        used +=
            (size_t)snprintf(arguments + used, sizeof arguments - used, "%.*s",
                             *form == '#' ? (int)strlen(secret) : 1, *form == '#' ? secret : form);
    }
    for (int owner = GPUI_OF_NEIGHBOUR; owner <= GPUI_OF_STORED_JOB; owner++) {
        const char *command = filtered(arguments, (enum gpui_command_owner)owner);
        if (strstr(command, secret)) {
            fail_msg("%s gives %s", arguments, command);
        }
    }
}

TEST(no_form_lets_a_secret_through) {
    static const char *const secrets[] = {"Xq7Zr2Vw9Kt4", "hunter2",  "swordfish",
                                          "9f86d081884c", "83920174", "4711"};
    for (size_t i = 0; i < GPUI_COUNT_OF(secrets); i++) {
        for (size_t j = 0; j < GPUI_COUNT_OF(forms); j++) {
            expect_hidden(forms[j], secrets[i]);
        }
        bool is_short_number = i + 1 == GPUI_COUNT_OF(secrets);
        for (size_t j = 0; !is_short_number && j < GPUI_COUNT_OF(unannounced_forms); j++) {
            if (i != 4 || !strstr(unannounced_forms[j], "model")) { // a quantity
                expect_hidden(unannounced_forms[j], secrets[i]);
            }
        }
    }
}

TEST(a_random_string_is_no_option_name) {
    assert_string_equal(filtered("job|--Xq7Zr2Vw9Kt4|--9f86d081884c", GPUI_OF_THIS_JOB),
                        "job *** ***");
    assert_string_equal(filtered("job|--password|train|--auth|--verbose", GPUI_OF_THIS_JOB),
                        "job --password *** --auth --verbose");
}

TEST(a_job_keeps_options_numbers_subcommands_and_files) {
    static const char *const kept[] = {
        "caffe train -solver /dev/null -gpu 0,1 -iterations 50",
        "python -u a.py --lr=3e-4 --max-tokens 512 --key-file /dev/null --dtype bf16",
        "python3 -m torch.distributed.run --nproc_per_node=8 --master_port 29517 --seed 123456",
        "job --saveEngine=/dev/null --shape 3x224x224 --scale -0.5 --heap 268435456 --tail 1.5s",
        "job fit trainer.max_epochs=3 +optim.lr=0.001 -- 5",
        "ray::Worker",
        "",
    };
    for (size_t i = 0; i < GPUI_COUNT_OF(kept); i++) {
        assert_string_equal(filtered(kept[i], GPUI_OF_THIS_JOB), kept[i]);
    }
    assert_string_equal(filtered("job|--name|ana|no-such.yaml|--x=y|", GPUI_OF_THIS_JOB),
                        "job --name *** *** --x=***");
    assert_string_equal(filtered("python|-c|import a|5", GPUI_OF_THIS_JOB), "python -c ***");
    assert_string_equal(filtered("caffe train -solver a.prototxt", GPUI_OF_STORED_JOB),
                        "caffe train -solver a.prototxt");
}

TEST(a_neighbour_keeps_its_program_and_its_script_or_module) {
    static const char *const cases[][2] = {
        {"/usr/bin/make|-j|8|all|", "/usr/bin/make"},
        {"python3|-u|-W|ignore|etl.py|--day|3|", "python3 etl.py"},
        {"python|-m|http.server|80|", "python -m http.server"},
        {"python|-umpkg|80|", "python -m pkg"},
        {"python|-m|", "python"},
        {"python3.13t|etl.py|3|", "python3.13t etl.py"},
        {"python3.11-dbg|etl.py|3|", "python3.11-dbg etl.py"},
        {"/home/a@b.org/bin/python|/home/a@b.org/etl.py|3|",
         "/home/a@b.org/bin/python /home/a@b.org/etl.py"},
        {"/bin/bash|-e|./nightly|x|", "/bin/bash ./nightly"},
        {"python|-c|from a import b|--multiprocessing-fork|", "python --multiprocessing-fork"},
        {"postgres: ana db 10.0.0.1 SELECT||||", "postgres:"},
        {"kworker/u8:2-events", "kworker/u8:2-events"},
    };
    for (size_t i = 0; i < GPUI_COUNT_OF(cases); i++) {
        assert_string_equal(filtered(cases[i][0], GPUI_OF_NEIGHBOUR), cases[i][1]);
        assert_string_equal(filtered(cases[i][1], GPUI_OF_NEIGHBOUR), cases[i][1]);
    }
}

TEST(hidden_arguments_tell_commands_apart_only_under_one_key) {
    struct gpui_header a = {.command = "job ***", .command_digest = 0x10005};
    struct gpui_header b = a;
    assert_true(gpui_same_command(&a, &b));
    b.command_digest = 0x10006;
    assert_false(gpui_same_command(&a, &b));
    b.command_digest = 0x30006;
    assert_true(gpui_same_command(&a, &b));
}
