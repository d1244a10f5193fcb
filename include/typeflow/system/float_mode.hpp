#pragma once

#include <cstdint>
#include <limits>

#include <typeflow/system/target.hpp>

// Arithmetic on subnormal numbers is up to a hundred times slower than on others, and a decaying state gets stuck among
// them. So kernels run with the processor set to treat them as zero, as TensorFlow's do. They also round to the nearest
// number, on which quantization and the range reduction of `exp` and `sin` depend.
namespace typeflow::detail {

/// The register that says how this thread rounds, traps and treats subnormal numbers.
struct FloatMode {
#ifdef __aarch64__
  static constexpr std::uint64_t flush_bits = 1U << 24U;
  static constexpr std::uint64_t rounding_bits = 3U << 22U;
  std::uint64_t bits = 0;

  static FloatMode current() {
    FloatMode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode.bits));
    return mode;
  }
  void apply() const { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }

  static bool still_suits_kernels() { return (current().bits & (flush_bits | rounding_bits)) == flush_bits; }
#elif defined(__arm__) && defined(__ARM_FP)
  /// NEON flushes whatever this says, and doubles that are computed in software never do.
  static constexpr std::uint32_t flush_bits = 1U << 24U;
  static constexpr std::uint32_t rounding_bits = 3U << 22U;
  std::uint32_t bits = 0;

  static FloatMode current() { return {__builtin_arm_get_fpscr()}; }
  void apply() const { __builtin_arm_set_fpscr(bits); }

  static bool still_suits_kernels() { return (current().bits & (flush_bits | rounding_bits)) == flush_bits; }
#elif defined(__SSE2__) && !defined(__wasm__)
  /// One bit for results, and one for operands.
  static constexpr std::uint32_t flush_bits = 0x8040;
  static constexpr std::uint32_t rounding_bits = 0x6000;
  std::uint32_t bits = 0;

  static FloatMode current() {
    FloatMode mode;
    asm volatile("stmxcsr %0" : "=m"(mode.bits));
    return mode;
  }
  void apply() const { asm volatile("ldmxcsr %0" : : "m"(bits) : "memory"); }

  /// Reading the register takes 6 ns on some processors. Seeing whether a subnormal number equals zero, and whether
  /// two sums round to opposite sides, takes next to none.
  static bool still_suits_kernels() {
    float tiny = std::numeric_limits<float>::denorm_min();
    float zero = 0;
    float one = 1;
    asm volatile("" : "+x"(tiny), "+x"(zero), "+x"(one));
    float rounds_up = one + 0.75F * std::numeric_limits<float>::epsilon();
    float rounds_down = one + 0.25F * std::numeric_limits<float>::epsilon();
    asm volatile("" : "+x"(rounds_up), "+x"(rounds_down));
    return !(tiny > zero) && rounds_up > rounds_down;
  }
#else
  /// WebAssembly and RISC-V have no such mode, and always keep subnormal numbers.
  static constexpr std::uint32_t flush_bits = 0;
  static constexpr std::uint32_t rounding_bits = 0;
  std::uint32_t bits = 0;

  static FloatMode current() { return {}; }
  void apply() const {}

  static bool still_suits_kernels() { return false; }
#endif
};

/// Moves a thread from its own mode to the one that kernels run in, and back.
class FloatModeSwitch {
 public:
  FloatModeSwitch() = default;
  explicit FloatModeSwitch(bool keep_subnormals) : wanted_bits_(keep_subnormals ? 0 : FloatMode::flush_bits) {}

  /// Whether the caller is in the kernels' mode already.
  [[gnu::always_inline]] bool is_needless() const { return caller_flushes_ && FloatMode::still_suits_kernels(); }

  /// Setting the register takes no time on some processors, unless the new value has to wait for a read of it. So the
  /// read only confirms the modes that the last call found.
  void enter() {
    if (const FloatMode now = FloatMode::current(); now.bits != callers_.bits) [[unlikely]]
      learn(now);
    if (differs_) kernels_.apply();
  }

  void leave() const {
    if (differs_) callers_.apply();
  }

 private:
  using Bits = decltype(FloatMode::bits);

  void learn(FloatMode callers) {
    callers_ = callers;
    kernels_ = {(callers.bits & ~(FloatMode::flush_bits | FloatMode::rounding_bits)) | wanted_bits_};
    differs_ = kernels_.bits != callers.bits;
    caller_flushes_ = !differs_ && wanted_bits_ != 0;
  }

  Bits wanted_bits_ = FloatMode::flush_bits;
  /// At first, a value that the register never has.
  FloatMode callers_{~Bits{0}};
  FloatMode kernels_;
  bool differs_ = false;
  /// As the register was when it was last read. An audio host sets it so for good.
  bool caller_flushes_ = false;
};

/// While it lives, the thread is in the kernels' mode.
class InKernelMode {
 public:
  explicit InKernelMode(FloatModeSwitch& mode) : mode_(mode) { mode.enter(); }
  InKernelMode(const InKernelMode&) = delete;
  InKernelMode& operator=(const InKernelMode&) = delete;
  ~InKernelMode() { mode_.leave(); }

 private:
  FloatModeSwitch& mode_;
};

}  // namespace typeflow::detail
