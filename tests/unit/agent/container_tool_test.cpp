// What each tool is told about hardware that no test machine has. tests/e2e runs the tools.

#include <unistd.h>

#include <gmock/gmock.h>

#include "agent/container/layout.hpp"
#include "agent/container/tool.hpp"
#include "model/text.hpp"
#include "os/scratch.hpp"

namespace weir::agent::container {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using enum ContainerTool;

message::Start job_with(std::vector<Device> gpus, std::string image = "cuda:12") {
  return {.directory = "/work",
          .gpus = std::move(gpus),
          .container = message::Container{.image = std::move(image)}};
}

/// The command line, or the refusal.
std::string line_for(ContainerTool kind, const message::Start& start, Wishes wishes = {}) {
  wishes.command = {"/keeper", "keep"};
  const auto words = run_command_for({.kind = kind}, start, wishes);
  return words ? join(*words, " ") : "refused: " + words.error().message;
}

TEST(ContainerTools, EachGetsOnlyTheJobsNvidiaGpus) {
  message::Start start = job_with({{.uuid = "GPU-a"}, {.uuid = "GPU-b"}});
  EXPECT_THAT(line_for(Docker, start), HasSubstr(R"( --gpus "device=GPU-a,GPU-b" )"));
  EXPECT_THAT(line_for(Podman, start),
              HasSubstr("--device nvidia.com/gpu=GPU-a --device nvidia.com/gpu=GPU-b"));
  EXPECT_THAT(line_for(Apptainer, start), HasSubstr(" --nv "));
  start.container->settings.runtime = "nvidia";
  EXPECT_THAT(line_for(Docker, start), AllOf(HasSubstr("--runtime nvidia"), Not(HasSubstr("--gpus")),
                                             HasSubstr("NVIDIA_VISIBLE_DEVICES=GPU-a,GPU-b ")));
}

TEST(ContainerTools, AnImageCannotGiveItselfGpus) {
  for (const auto& start : {job_with({}), job_with({{.uuid = "GPU-a", .simulated = true}})})
    EXPECT_THAT(line_for(Docker, start),
                AllOf(HasSubstr("NVIDIA_VISIBLE_DEVICES=void"), Not(HasSubstr("--gpus"))));
}

TEST(ContainerTools, AmdGpusAndInfinibandGoByTheirFiles) {
  const message::Start start = job_with({{.files = {"/dev/dri/renderD129"}}});
  EXPECT_THAT(line_for(Podman, start, {.locks_any_memory = true, .has_infiniband = true}),
              AllOf(HasSubstr("--device /dev/dri/renderD129 --device /dev/kfd"),
                    HasSubstr("--ulimit memlock=-1:-1 --device /dev/infiniband")));
  EXPECT_THAT(line_for(Apptainer, start), HasSubstr(" --rocm "));
}

TEST(ContainerTools, OnlyApptainerTakesAnImageFromTheNode) {
  for (const char* image :
       {"/images/a.sif", "./rootfs", "oci:/x", "oci-archive:x.tar", "docker-archive:x", "dir:x",
        "containers-storage:x", "docker://oci:x", "docker://--privileged", "sif:x"}) {
    EXPECT_THAT(line_for(Podman, job_with({}, image)), testing::StartsWith("refused")) << image;
  }
  for (const char* image : {"ubuntu", "example.test:5000/a/b:1", "a@sha256:00"}) {
    EXPECT_THAT(line_for(Podman, job_with({}, image)),
                testing::EndsWith(fmt::format("/keeper {} keep", image)));
    EXPECT_THAT(line_for(Apptainer, job_with({}, image)),
                HasSubstr(fmt::format(" docker://{} /keeper", image)));
  }
  EXPECT_THAT(line_for(Apptainer, job_with({}, "a.sif")), HasSubstr(" /work/a.sif /keeper"));
}

TEST(ContainerTools, ApptainerRefusesByNameWhatItCannotHonour) {
  message::Start start = job_with({});
  start.container->settings.runtime = "nvidia";
  EXPECT_THAT(line_for(Apptainer, start), AllOf(HasSubstr("refused"), HasSubstr("container.runtime")));
  start.container->shm_size = gibibytes(1);
  EXPECT_THAT(line_for(Apptainer, start), AllOf(HasSubstr("refused"), HasSubstr("--shm-size")));
}

TEST(ContainerLayout, ALinkInThePlaceOfAnUploadIsNotMounted) {
  const os::Scratch scratch;
  message::Start start = job_with({});
  start.files = {.upload = "digest"};
  start.directory = scratch.path();
  EXPECT_EQ(os::must(lay_out(start, std::nullopt)).directory, scratch.path());
  start.directory = scratch / "upload";
  ASSERT_EQ(::symlink(scratch.path().c_str(), start.directory.c_str()), 0);
  EXPECT_THAT(os::complaint(lay_out(start, std::nullopt)), HasSubstr("cannot mount the job's directory"));
}

}  // namespace
}  // namespace weir::agent::container
