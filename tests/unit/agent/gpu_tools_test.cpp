// What only the kernel's files tell of a device. The end-to-end tests read the real tools' captures.

#include <gmock/gmock.h>

#include "agent/amd.hpp"
#include "agent/nvidia.hpp"
#include "os/scratch.hpp"

namespace weir::agent {
namespace {

using os::must;
using testing::ElementsAre;
using testing::HasSubstr;

/// By its last argument.
Tool printing(std::map<std::string, std::string> answers) {
  return [answers = std::move(answers)](const std::vector<std::string>& arguments) mutable {
    return os::Captured{.output = answers[arguments.back()]};
  };
}

TEST(NvidiaGpus, FilesGoByMinorNumberAndAMigDeviceHasItsCapabilities) {
  const os::Scratch root;
  must(os::make_private_directories(root / "proc/driver/nvidia-caps"));
  root.write("proc/driver/nvidia-caps/mig-minors",
             "config 1\ngpu0/gi2/access 21\ngpu3/gi2/access 426\ngpu3/gi2/ci0/access "
             "427\ngpu3/gi2/ci1/access 428\n");
  const GpuReport report = must(NvidiaGpus(root.path()).read(printing({{"-x", R"(<nvidia_smi_log>
    <gpu><uuid>GPU-a</uuid><minor_number>5</minor_number></gpu>
    <gpu><uuid>Unknown Error</uuid></gpu>
    <gpu><uuid>GPU-b</uuid><minor_number>3</minor_number><mig_mode><current_mig>Enabled</current_mig></mig_mode>
      <mig_devices><mig_device><gpu_instance_id>2</gpu_instance_id><compute_instance_id>1</compute_instance_id>
      </mig_device></mig_devices></gpu></nvidia_smi_log>)"}})));
  ASSERT_EQ(report.size(), 2);
  EXPECT_THAT(report[0].device.files, ElementsAre("/dev/nvidia5"));
  EXPECT_THAT(report[1].device.files, ElementsAre("/dev/nvidia3", "/dev/nvidia-caps/nvidia-cap426",
                                                  "/dev/nvidia-caps/nvidia-cap428"));
}

TEST(NvidiaGpus, ALogThatIsCutShortIsAFailureAndNotALossOfGpus) {
  EXPECT_FALSE(NvidiaGpus().read(printing({{"-x", "<nvidia_smi_log><gpu><uuid>GPU-a</uuid></gpu><gpu>"}})));
}

TEST(AmdGpus, HaveRenderNodesErrorsLinksAndUsers) {
  const os::Scratch root;
  must(os::make_private_directories(root / "sys/bus/pci/devices/0000:a3:00.0/drm/renderD130"));
  must(os::make_private_directories(root / "sys/bus/pci/devices/0000:a3:00.0/ras"));
  root.write("sys/bus/pci/devices/0000:a3:00.0/ras/umc_err_count", "ue: 1\nce: 0\n");
  const std::string json = R"json(WARNING: something
    {"card0": {"PCI Bus": "0000:A3:00.0"}, "card1": {"PCI Bus": "0000:C3:00.0"},
     "system": {"PID7": "python, 1, 9, 0, 0", "(Topology) Link type between DRM devices 0 and 1": "XGMI"}})json";
  const GpuReport report = must(read_amd_gpus(
      printing({{"--json", json}, {"--showpidgpus", "PID 7 is using 1 DRM device(s):\n1 \n"}}), root.path()));
  ASSERT_EQ(report.size(), 2);
  EXPECT_THAT(report[0].device.files, ElementsAre("/dev/dri/renderD130"));
  EXPECT_THAT(report[0].device.fault, HasSubstr("ECC"));
  EXPECT_THAT(report[1].device.links, ElementsAre(0));
  EXPECT_TRUE(report[0].users.empty());
  EXPECT_EQ(report[1].users.at(0).name, "python");
}

}  // namespace
}  // namespace weir::agent
