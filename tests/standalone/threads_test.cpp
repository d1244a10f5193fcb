#include <pthread.h>

#include <array>
#include <cstddef>
#include <functional>
#include <thread>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

constexpr int length = 50'000;

/// A recursion as deep as a chain would overflow this stack many times over.
int on_small_stack(const std::function<int()>& compute) {
  int result = 0;
  std::function<void()> task = [&] { result = compute(); };
  const auto start = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &task) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return result;
}

/// Builds, runs and destroys `link` applied `length` times.
int chain_of(auto link) {
  return on_small_stack([&]() -> int {
    tf::Tensor<int> chain = 0;
    for (int i = 0; i < length; ++i) chain = link(chain);
    tf::Session sess;
    sess.run(tf::global_variables_initializer());
    return sess.run(chain);
  });
}

TEST_CASE("a long chain of additions") {
  CHECK(chain_of([](const auto& t) { return t + 1; }) == length);
}

TEST_CASE("a long chain of conds") {
  CHECK(chain_of([](const auto& t) { return tf::cond(t < 9, [&] { return t + 2; }, [&] { return t + 1; }); }) ==
        length + 5);
}

TEST_CASE("a long chain of variables") {
  CHECK(chain_of([](const auto& t) { return tf::Variable(t + 1); }) == length);
}

TEST_CASE("a long chain of assignments") {
  const auto v = tf::Variable(0);
  CHECK(chain_of([&](const auto& t) { return tf::assign(v, t + 1); }) == length);
}

TEST_CASE("threads share a graph, each in its own Session") {
  const auto count = tf::Variable(0);
  auto step = tf::assign_add(count, 1);
  std::array<int, 4> counts{};
  std::vector<std::thread> threads;
  threads.reserve(counts.size());
  for (int& result : counts) {
    threads.emplace_back([&] {
      tf::Session sess;
      sess.run(tf::variables_initializer(count));
      for (int i = 0; i < 500; ++i) result = sess.run(tf::cond(step > 0, [&] { return step; }, [] { return -1; }));
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(counts == std::array{500, 500, 500, 500});
}

}  // namespace
