// ONNX Runtime as a contender, on one thread, with bound inputs and outputs. It runs in the folder that race.py fills.
#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "../bench.hpp"

namespace {

/// Each line of feeds.txt has a file of raw bytes, ONNX's number for their dtype, a rank, the extents and a name.
void bind_inputs(Ort::IoBinding& binding) {
  std::ifstream listing("feeds.txt");
  std::string file;
  for (std::size_t dtype = 0, rank = 0; listing >> file >> dtype >> rank;) {
    std::vector<std::int64_t> shape(rank);
    for (std::int64_t& extent : shape) listing >> extent;
    std::string name;
    std::getline(listing.ignore(), name);
    Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), rank,
                                                static_cast<ONNXTensorElementDataType>(dtype));
    std::ifstream(file, std::ios::binary)
        .read(value.GetTensorMutableData<char>(), static_cast<std::streamsize>(std::filesystem::file_size(file)));
    binding.BindInput(name.c_str(), value);
  }
}

void run(bench::Bench& bench) {
  static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
  Ort::Session session(environment, "model.onnx", options);
  const Ort::RunOptions run_options;
  Ort::IoBinding binding(session);
  bind_inputs(binding);

  // A first run finds the outputs' shapes, and later ones write into its results.
  const std::vector<std::string> names = session.GetOutputNames();
  const Ort::MemoryInfo processor = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  for (const std::string& name : names) binding.BindOutput(name.c_str(), processor);
  session.Run(run_options, binding);
  const std::vector<Ort::Value> outputs = binding.GetOutputValues();
  for (std::size_t index = 0; index != names.size(); ++index) binding.BindOutput(names[index].c_str(), outputs[index]);

  bench.measure([&] { session.Run(run_options, binding); }, {});
}

const bool added = bench::add({{"model", run}});

}  // namespace
