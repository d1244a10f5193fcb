// A pole that is hinged on a cart, which is pushed left or right fifty times a second. The equations and constants are
// those of Barto, Sutton and Anderson's task, and the limits those of Gym's CartPole-v1.
#pragma once

#include <array>
#include <cmath>
#include <random>

struct CartPole {
  /// The cart's position and speed, and the pole's angle and spin.
  using State = std::array<float, 4>;
  static constexpr int longest_episode = 500;

  explicit CartPole(std::mt19937& random) {
    for (float& part : state) part = std::uniform_real_distribution(-0.05f, 0.05f)(random);
  }

  /// Action 0 pushes left, and 1 right.
  void push(int action) {
    constexpr float gravity = 9.8f, pole_mass = 0.1f, total_mass = 1.1f, half_length = 0.5f, tick = 0.02f;
    const auto [position, speed, angle, spin] = state;
    const float force = action == 1 ? 10.f : -10.f;
    const float sine = std::sin(angle), cosine = std::cos(angle);
    const float drive = (force + pole_mass * half_length * spin * spin * sine) / total_mass;
    const float torque =
        (gravity * sine - cosine * drive) / (half_length * (4 / 3.f - pole_mass * cosine * cosine / total_mass));
    const float thrust = drive - pole_mass * half_length * torque * cosine / total_mass;
    state = {position + tick * speed, speed + tick * thrust, angle + tick * spin, spin + tick * torque};
    ++steps;
  }

  bool has_failed() const { return std::abs(state[0]) > 2.4f || std::abs(state[2]) > 0.2095f; }
  bool is_over() const { return has_failed() || steps == longest_episode; }

  State state{};
  int steps = 0;
};
