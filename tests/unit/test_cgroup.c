// The tightest limits are found in either version of cgroups, from a host or a container.
#include "common/system/cgroup.h"
#include "tests/unit/support/unit.h"

static const char *mount_line(const char *root, const char *point, const char *type,
                              const char *options) {
    return unit_defer(free, gpui_format("30 1 0:26 %s %s rw shared:4 - %s cgroup %s\n", root,
                                        unit_path(point), type, options));
}

static struct gpui_cgroup_limits limits_of(const char *groups, const char *mounts) {
    struct gpui_cgroup_limits limits;
    gpui_find_cgroup_limits(groups, mounts, &limits);
    return limits;
}

TEST(version_2_has_the_tightest_limits_of_all_ancestors) {
    unit_file("cg/pod/cpu.max", "100000 50000\n");
    unit_file("cg/pod/cpu.stat", "nr_periods 9\nnr_throttled 7\nthrottled_usec 1500\n");
    unit_file("cg/pod/memory.max", "9000\n");
    unit_file("cg/pod/box/cpu.max", "300000 100000\n");
    unit_file("cg/pod/box/memory.max", "max\n");
    unit_file("cg/pod/box/memory.high", "5000\n");
    unit_file("cg/pod/box/memory.current", "4000\n");
    unit_file("cg/pod/box/memory.pressure", "some avg10=0.00 total=12\nfull avg10=0.00 total=3\n");
    unit_file("cg/pod/box/leaf/cpu.max", "max 100000\n");
    struct gpui_cgroup_limits limits =
        limits_of("0::/pod/box/leaf\n", mount_line("/", "cg", "cgroup2", "rw"));
    assert_int_equal(limits.quota_us, 100000);
    assert_int_equal(limits.period_us, 50000);
    assert_string_equal(limits.cpu_folder, unit_path("cg/pod"));
    assert_int_equal(limits.memory_limit_bytes, 5000);
    struct gpui_cgroup_counts counts = gpui_read_cgroup_counts(&limits);
    assert_int_equal(counts.throttled_periods, 7);
    assert_int_equal(counts.throttled_ns, 1500 * GPUI_US);
    assert_int_equal(counts.memory_stall_ns, 12 * GPUI_US);
    assert_int_equal(counts.memory_bytes, 4000);
}

TEST(version_1_has_a_tree_for_each_controller) {
    unit_file("cpu/cpu.cfs_quota_us", "-1\n");
    unit_file("cpu/cpu.cfs_period_us", "100000\n");
    unit_file("cpu/job/cpu.cfs_quota_us", "200000\n");
    unit_file("cpu/job/cpu.cfs_period_us", "100000\n");
    unit_file("cpu/job/cpu.stat", "nr_periods 9\nnr_throttled 7\nthrottled_time 1500\n");
    unit_file("memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    char *mounts = gpui_format("%s%s%s%s", mount_line("/", "unified", "cgroup2", "rw"),
                               mount_line("/", "cpuset", "cgroup", "rw,cpuset"),
                               mount_line("/", "cpu", "cgroup", "rw,cpuacct,cpu"),
                               mount_line("/", "memory", "cgroup", "rw,memory"));
    struct gpui_cgroup_limits limits = limits_of(
        "5:cpuset:/other\n4:memory:/job\n3:cpuacct,cpu:/job\n0::/\n", unit_defer(free, mounts));
    assert_int_equal(limits.quota_us, 200000);
    assert_int_equal(limits.memory_limit_bytes, 0);
    assert_int_equal(gpui_read_cgroup_counts(&limits).throttled_ns, 1500);
}

TEST(a_container_has_only_its_own_part_of_the_tree) {
    unit_file("cpu.max", "1000 100000\n"); // above the mount
    unit_file("cg/cpu.max", "200000 100000\n");
    assert_int_equal(limits_of("0::/\n", mount_line("/", "cg", "cgroup2", "rw")).quota_us, 200000);
    const char *mounts = mount_line("/docker/a", "cg", "cgroup2", "rw");
    assert_int_equal(limits_of("0::/docker/a\n", mounts).quota_us, 200000);
    assert_int_equal(limits_of("0::/docker/a/leaf\n", mounts).quota_us, 200000);
}

TEST(a_mount_of_a_group_with_a_like_name_is_passed_over) {
    unit_file("cg/job_12/cpu.max", "200000 100000\n");
    char *mounts = gpui_format("%s%s", mount_line("/job_1", "part", "cgroup2", "rw"),
                               mount_line("/", "cg", "cgroup2", "rw"));
    assert_int_equal(limits_of("0::/job_12\n", unit_defer(free, mounts)).quota_us, 200000);
}

TEST(without_cgroups_there_are_no_limits) {
    const char *groups[] = {"", "nonsense\n", "0:\n", "0::/job"};
    for (size_t i = 0; i < GPUI_COUNT_OF(groups); i++) {
        struct gpui_cgroup_limits limits = limits_of(groups[i], "");
        assert_int_equal(limits.quota_us + limits.memory_limit_bytes, 0);
        assert_int_equal(gpui_read_cgroup_counts(&limits).memory_stall_ns, 0);
    }
}
