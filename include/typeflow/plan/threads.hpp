#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/error.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/plan/draft.hpp>
#include <typeflow/system/float_mode.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

// The only code that uses OpenMP. A divisible kernel is called once on each thread, with that thread's Share.
namespace typeflow::detail {

#ifdef _OPENMP
inline namespace with_openmp {

class Team {
 public:
  /// Hands the large steps of a draft to teams.
  [[gnu::cold]] static void spread(Draft& draft) {
    draft.tasks.for_each([&](const Task& task) {
      if (!task.runs || !task.recipe->is_divisible) return;
      for (DraftStep* step = task.first_step; step != nullptr; step = step->next) {
        if (step->step.kernel == task.recipe->kernel) take_over(draft, *step, task.recipe->scratch_bytes);
      }
    });
  }

  Kernel kernel;
  std::uint32_t size;

 private:
  static void take_over(Draft& draft, DraftStep& step, std::size_t scratch_bytes) {
    Arguments& arguments = step.step.arguments;
    arguments.context = &draft.plan.records.make<Team>(step.step.kernel, draft.state.threads);
    step.step.kernel = &run;
    if (scratch_bytes == 0) return;
    arguments.bytes = round_up(scratch_bytes, buffer_alignment);
    step.operands.back() = draft.temporary(arguments.bytes * draft.state.threads, step.scope);
  }

  static void barrier() {
#pragma omp barrier
  }

  static void run(const Arguments& arguments) {
    const Team& team = *static_cast<const Team*>(arguments.context);
    const FloatMode callers_mode = FloatMode::current();
#pragma omp parallel num_threads(team.size)
    {
      const FloatMode own_mode = FloatMode::current();
      callers_mode.apply();
      // OpenMP may grant fewer threads than were asked for.
      Arguments own = arguments;
      own.share = {static_cast<std::uint32_t>(omp_get_thread_num()), static_cast<std::uint32_t>(omp_get_num_threads()),
                   &barrier};
      team.kernel(own);
      own_mode.apply();
    }
  }
};

inline void use_threads(State& state, int threads) {
  state.threads = static_cast<std::uint32_t>(threads);
  state.spread_over_threads = &Team::spread;
}

}  // namespace with_openmp
#else
inline namespace without_openmp {

inline void use_threads(State&, int) {
  fail({"a Session with several threads needs OpenMP; compile with -fopenmp, or in CMake link OpenMP::OpenMP_CXX"});
}

}  // namespace without_openmp
#endif

}  // namespace typeflow::detail
