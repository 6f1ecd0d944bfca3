#include "core/base/cgroup.h"

#include "test/support/catch.h"
#include "test/support/program.h"

namespace tract {
namespace {

TEST_CASE("the limits of cgroup v2 are the least of the process's group and its ancestors") {
  const test::Scratch root;
  CHECK_FALSE(cgroup_memory_limit(root.path("")));
  root.write("proc/self/cgroup", "0::/jobs/a:b");
  root.write("proc/self/mountinfo",
             "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw");
  root.write("my groups/jobs/a:b/memory.max", "max");
  root.write("my groups/jobs/a:b/cpu.max", "max 100000");
  root.write("my groups/other/memory.max", "1");
  CHECK_FALSE(cgroup_memory_limit(root.path("")));
  CHECK_FALSE(cgroup_cpu_limit(root.path("")));

  root.write("my groups/jobs/memory.max", "5000");
  root.write("my groups/jobs/cpu.max", "250000 100000");
  CHECK(cgroup_memory_limit(root.path("")) == 5000);
  CHECK(cgroup_cpu_limit(root.path("")) == 3);

  root.write("my groups/jobs/a:b/memory.max", "4000");
  root.write("my groups/jobs/a:b/cpu.max", "1000 100000");
  CHECK(cgroup_memory_limit(root.path("")) == 4000);
  CHECK(cgroup_cpu_limit(root.path("")) == 1);
}

TEST_CASE("the limits of cgroup v1 are found where a container mounts only its own part") {
  const test::Scratch root;
  root.write("proc/self/cgroup", "5:cpuset:/\n4:memory:/box/job\n3:cpu,cpuacct:/box/job\n0::/");
  root.write("proc/self/mountinfo",
             "30 22 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n"
             "31 22 0:27 /box /cg/memory ro - cgroup cgroup rw,memory\n"
             "32 22 0:28 /box /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct");
  root.write("cg/memory/memory.limit_in_bytes", "9223372036854771712");
  root.write("cg/memory/job/memory.limit_in_bytes", "7000");
  root.write("cg/cpu,cpuacct/job/cpu.cfs_quota_us", "-1");
  root.write("cg/cpu,cpuacct/cpu.cfs_quota_us", "200000");
  root.write("cg/cpu,cpuacct/cpu.cfs_period_us", "100000");
  CHECK(cgroup_memory_limit(root.path("")) == 7000);
  CHECK(cgroup_cpu_limit(root.path("")) == 2);
}

}  // namespace
}  // namespace tract
