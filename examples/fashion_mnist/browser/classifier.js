// Loads classifier.wasm and its weights.

export const side = 28;
const classes = 10;

export async function fetchBytes(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`cannot load ${name}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}

// The C library calls on WASI, which a browser lacks. A program with no files needs only this much of it.
function minimalWasi(memory) {
  const badDescriptor = 8;
  const view = () => new DataView(memory().buffer);
  const calls = {
    clock_time_get(_clock, _precision, time) {
      view().setBigUint64(time, BigInt(Date.now()) * 1_000_000n, true);
      return 0;
    },
    environ_sizes_get(count, size) {
      for (const address of [count, size]) view().setUint32(address, 0, true);
      return 0;
    },
    proc_exit(status) {
      throw new Error(`the module exited with ${status}`);
    },
  };
  return new Proxy(calls, { get: (_, name) => calls[name] ?? (() => badDescriptor) });
}

// `print` is given the text of each Print.
export async function loadClassifier(print) {
  const [code, weights] = await Promise.all(["classifier.wasm", "model.safetensors"].map(fetchBytes));
  const bytesAt = (address, size) => new Uint8Array(module.memory.buffer, address, size);
  const decode = (bytes) => new TextDecoder().decode(bytes);
  const { instance } = await WebAssembly.instantiate(code, {
    wasi_snapshot_preview1: minimalWasi(() => module.memory),
    page: { print: (address, size) => print(decode(bytesAt(address, size))) },
  });
  const module = instance.exports;
  module._initialize();

  const checkpoint = module.allocate(weights.length);
  bytesAt(checkpoint, weights.length).set(weights);
  if (!module.restore(checkpoint, weights.length)) throw new Error("the weights were refused");

  const picture = module.allocate(side * side);
  return {
    names: Array.from({ length: classes }, (_, index) => {
      const rest = bytesAt(module.class_name(index));
      return decode(rest.subarray(0, rest.indexOf(0)));
    }),
    classify(pixels) {
      bytesAt(picture, side * side).set(pixels);
      const chances = module.classify(picture);
      return [...new Float32Array(module.memory.buffer, chances, classes)];
    },
  };
}
