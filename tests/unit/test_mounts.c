// A file's mount tells whether it is on the network, or else which disk it is on.
#include <unistd.h>

#include "common/system/mounts.h"
#include "tests/unit/support/unit.h"

TEST(mounts_are_read_past_optional_fields_and_bad_lines) {
    const char *text = "21 1 8:1 / / rw shared:1 master:2 - ext4 /dev/sda1 rw,noatime\n"
                       "nonsense\n\n"
                       "22 21 0:50 /export /data rw - nfs4 server:/export rw,vers=4.2";
    struct gpui_mount mount;
    assert_true(gpui_next_mount(&text, &mount));
    assert_int_equal(mount.id, 21);
    assert_string_equal(mount.device, "8:1");
    assert_string_equal(mount.type, "ext4");
    assert_true(gpui_next_mount(&text, &mount));
    assert_string_equal(mount.root, "/export");
    assert_string_equal(mount.point, "/data");
    assert_string_equal(mount.options, "rw,vers=4.2");
    assert_false(gpui_next_mount(&text, &mount));
    assert_false(gpui_next_mount(&(const char *){NULL}, &mount));
}

TEST(network_file_systems_are_told_from_local_ones) {
    const char *remote[] = {"nfs", "nfs4", "cifs", "lustre", "ceph", "fuse.sshfs", "fuse.s3fs"};
    const char *local[] = {
        "ext4", "xfs", "tmpfs", "overlay", "fuseblk", "fuse.fuse-overlayfs", "fuse.squashfuse", ""};
    for (size_t i = 0; i < GPUI_COUNT_OF(remote); i++) {
        assert_true(gpui_is_network_file_system(remote[i]));
    }
    for (size_t i = 0; i < GPUI_COUNT_OF(local); i++) {
        assert_false(gpui_is_network_file_system(local[i]));
    }
}

static void link_to(const char *target, const char *name) {
    char *path = unit_file(name, ""); // for the folders above it
    assert_int_equal(unlink(path), 0);
    assert_int_equal(symlink(unit_path(target), path), 0);
}

static void expect_disk(const char *device, const char *disk) {
    char name[32];
    gpui_disk_of(unit_path("block"), device, name, sizeof name);
    assert_string_equal(name, disk);
}

TEST(the_whole_disk_is_found_under_partitions_and_volumes) {
    unit_file("devices/sda/sda2/partition", "2\n");
    link_to("devices/sda/sda2", "devices/dm-0/slaves/sda2");
    link_to("devices/dm-0", "devices/dm-1/slaves/dm-0");
    link_to("devices/sda", "block/8:0");
    link_to("devices/sda/sda2", "block/8:2");
    link_to("devices/dm-1", "block/253:1");
    expect_disk("8:0", "sda");
    expect_disk("8:2", "sda");
    expect_disk("253:1", "sda");
    expect_disk("0:50", "");
}

TEST(a_volume_that_is_built_on_itself_ends_the_search) {
    link_to("devices/dm-0", "devices/dm-0/slaves/dm-0");
    link_to("devices/dm-0", "block/253:0");
    expect_disk("253:0", "dm-0");
}
