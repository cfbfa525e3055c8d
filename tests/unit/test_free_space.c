// A trace leaves a tenth of a quota free. Few kernels have quotas on, so quotactl is simulated.
#include <fcntl.h>
#include <string.h>
#include <sys/quota.h>
#include <unistd.h>

#include "libgpuinterpose/recorder/free_space.h"
#include "tests/unit/support/unit.h"

static struct dqblk quotas[GRPQUOTA + 1];

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int quotactl(int command, const char *device, int id, char *answer) {
    (void)device;
    int type = command & SUBCMDMASK;
    assert_int_equal((unsigned)command >> SUBCMDSHIFT, Q_GETQUOTA);
    assert_int_equal(id, type == USRQUOTA ? geteuid() : getegid());
    memcpy(answer, &quotas[type], sizeof *quotas);
    return 0;
}

static uint64_t spare_kib(int type, uint64_t soft_kib, uint64_t hard_kib, uint64_t used_kib) {
    memset(quotas, 0, sizeof quotas);
    quotas[type] = (struct dqblk){
        .dqb_bsoftlimit = soft_kib, .dqb_bhardlimit = hard_kib, .dqb_curspace = used_kib << 10};
    int file = open(unit_file("trace", ""), O_RDONLY);
    uint64_t spare_bytes = gpui_spare_bytes(file);
    close(file);
    return spare_bytes >> 10;
}

TEST(a_tenth_of_a_users_or_a_groups_quota_is_left) {
    assert_int_equal(spare_kib(USRQUOTA, 0, 1000, 880), 20);
    assert_int_equal(spare_kib(GRPQUOTA, 0, 1000, 880), 20);
    assert_int_equal(spare_kib(USRQUOTA, 1000, 9000, 880), 20);
    assert_int_equal(spare_kib(USRQUOTA, 1000, 9000, 2000), 0);
}

TEST(of_a_large_quota_two_gigabytes_are_left) {
    assert_int_equal(spare_kib(USRQUOTA, 0, 100 << 20, (98 << 20) - 20), 20);
}

TEST(a_quota_with_no_limit_takes_nothing) {
    assert_true(spare_kib(USRQUOTA, 0, 0, 880) > 32);
}
