#include "native/device/other_vendors.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "native/device/symbols.hpp"

namespace collsim::native {
namespace {

void* loaded_library(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

/// Grows whenever the process loads a library.
std::uint64_t libraries_loaded() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = first->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

/// HIP, OpenMP offloading and OpenCL all allocate through ROCm's HSA runtime. The binary interface
/// is that of hsa.h and hsa_ext_amd.h.
class Rocm {
 public:
  bool find() {
    if (found_) return true;
    void* library = loaded_library("libhsa-runtime64.so.1");
    return found_ = library != nullptr &&
                    find_symbol(library, "hsa_amd_pointer_info", pointer_info_) &&
                    find_symbol(library, "hsa_agent_get_info", agent_info_);
  }

  bool holds(const void* address) const {
    constexpr int unknown = 0;
    constexpr int locked_host_memory = 2;
    constexpr int agent_info_device = 17;
    constexpr int cpu = 0;
    PointerInfo info;
    if (!found_ || pointer_info_(address, &info, nullptr, nullptr, nullptr) != 0 ||
        info.type == unknown || info.type == locked_host_memory) {
      return false;
    }
    int owner = cpu;
    return agent_info_(info.owner, agent_info_device, &owner) != 0 || owner != cpu;
  }

 private:
  struct Agent {
    std::uint64_t handle = 0;
  };
  struct PointerInfo {
    std::uint32_t size = sizeof(PointerInfo);
    int type = 0;
    void* agent_base = nullptr;
    void* host_base = nullptr;
    std::size_t bytes = 0;
    void* user_data = nullptr;
    Agent owner;
  };

  bool found_ = false;
  int (*pointer_info_)(const void*, PointerInfo*, void* allocate, void* count,
                       void* agents) = nullptr;
  int (*agent_info_)(Agent, int attribute, void* result) = nullptr;
};

/// Under SYCL and OpenMP offloading on Intel's GPUs. The binary interface is that of ze_api.h.
class LevelZero {
 public:
  bool find() {
    void* library = found_ ? nullptr : loaded_library("libze_loader.so.1");
    if (library != nullptr) {
      found_ = find_symbol(library, "zeInit", init_) &&
               find_symbol(library, "zeDriverGet", get_drivers_) &&
               find_symbol(library, "zeContextCreate", create_context_) &&
               find_symbol(library, "zeMemGetAllocProperties", get_properties_);
    }
    // An application that starts with zeInitDrivers leaves zeDriverGet without drivers. Before the
    // driver is loaded, zeInit would read variables that the application may yet want to set.
    if (found_ && contexts_.empty() && loaded_library("libze_intel_gpu.so.1") != nullptr) init_(0);
    return found_;
  }

  bool holds(const void* address) {
    constexpr int device_memory = 2;
    if (found_ && contexts_.empty()) create_contexts();
    return std::ranges::any_of(contexts_, [&](void* context) {
      Properties properties;
      return get_properties_(context, address, &properties, nullptr) == 0 &&
             properties.type == device_memory;
    });
  }

 private:
  struct ContextDescription {
    int structure = 0xd;
    const void* next = nullptr;
    std::uint32_t flags = 0;
  };
  struct Properties {
    int structure = 0x17;
    void* next = nullptr;
    int type = 0;
    std::uint64_t id = 0;
    std::uint64_t page_bytes = 0;
  };

  /// Intel's driver answers for the allocations of all its contexts, as MPICH too relies on.
  void create_contexts() {
    std::uint32_t count = 0;
    if (get_drivers_(&count, nullptr) != 0) return;
    std::vector<void*> drivers(count);
    if (get_drivers_(&count, drivers.data()) != 0) return;
    for (void* driver : drivers) {
      const ContextDescription description;
      void* context = nullptr;
      if (create_context_(driver, &description, &context) == 0) contexts_.push_back(context);
    }
  }

  bool found_ = false;
  int (*init_)(std::uint32_t flags) = nullptr;
  int (*get_drivers_)(std::uint32_t* count, void** drivers) = nullptr;
  int (*create_context_)(void* driver, const ContextDescription*, void** context) = nullptr;
  int (*get_properties_)(void* context, const void*, Properties*, void* device) = nullptr;
  std::vector<void*> contexts_;
};

struct Runtimes {
  /// Returns whether there is one. Python programs load theirs long after MPI has started.
  bool find() {
    if (const std::uint64_t now = libraries_loaded(); now != looked_at) {
      looked_at = now;
      found = rocm.find();
      found = level_zero.find() || found;
    }
    return found;
  }

  std::mutex mutex;
  std::uint64_t looked_at = 0;
  bool found = false;
  Rocm rocm;
  LevelZero level_zero;
};

/// Never destroyed: calls may come from the application's own exit handlers.
Runtimes& runtimes() {
  static auto* only = new Runtimes;
  return *only;
}

bool host_has_other_vendors_gpu() {
  namespace fs = std::filesystem;
  std::error_code absent;
  // ROCm's kernel driver.
  if (fs::exists("/sys/class/kfd/kfd", absent)) return true;
  return std::ranges::any_of(fs::directory_iterator("/sys/class/drm", absent),
                             [](const fs::directory_entry& node) {
                               constexpr std::string_view intel = "0x8086";
                               std::string vendor;
                               std::ifstream(node.path() / "device/vendor") >> vendor;
                               return vendor == intel;
                             });
}

}  // namespace

bool may_meet_other_vendors() {
  static const bool has_gpu = host_has_other_vendors_gpu();
  const std::scoped_lock lock(runtimes().mutex);
  return runtimes().find() || has_gpu;
}

bool is_other_vendors_memory(const void* address) {
  Runtimes& all = runtimes();
  const std::scoped_lock lock(all.mutex);
  return all.find() && (all.rocm.holds(address) || all.level_zero.holds(address));
}

}  // namespace collsim::native
