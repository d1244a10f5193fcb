import { fetchBytes, loadClassifier, side } from "./classifier.js";

const byId = (id) => document.getElementById(id);
const pad = byId("pad");
const pen = pad.getContext("2d", { willReadFrequently: true });

function print(text) {
  const log = byId("prints");
  log.textContent = (log.textContent + text).split("\n").slice(-200).join("\n");
  log.scrollTop = log.scrollHeight;
}

function paint(canvas, pixels) {
  const rgba = Uint8ClampedArray.from([...pixels].flatMap((grey) => [grey, grey, grey, 255]));
  canvas.getContext("2d").putImageData(new ImageData(rgba, side), 0, 0);
}

function fromTemplate(id, parent) {
  return parent.appendChild(byId(id).content.firstElementChild.cloneNode(true));
}

function offerPictures(pictures, labels, names, classify) {
  labels.forEach((label, index) => {
    const pixels = pictures.subarray(index * side * side, (index + 1) * side * side);
    const button = fromTemplate("picture", byId("pictures"));
    button.title = `Test picture ${index}, labelled ${names[label]}`;
    paint(button.firstElementChild, pixels);
    button.onclick = () => {
      paint(pad, pixels);
      classify(button.title);
    };
  });
}

function allowDrawing(classify) {
  const stroke = (event) => {
    pen.lineTo((event.offsetX * side) / pad.clientWidth, (event.offsetY * side) / pad.clientHeight);
    pen.stroke();
  };
  Object.assign(pen, { strokeStyle: "#ccc", lineWidth: 3, lineCap: "round", lineJoin: "round" });
  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    pen.beginPath();
    stroke(event);
    stroke(event); // So that a click leaves a dot.
  };
  pad.onpointermove = (event) => {
    if (pad.hasPointerCapture(event.pointerId)) stroke(event);
  };
  pad.onpointerup = () => classify("Your drawing");
  byId("clear").onclick = () => {
    pen.fillRect(0, 0, side, side);
    classify("An empty picture");
  };
}

async function start() {
  const [classifier, pictures, labels] = await Promise.all([
    loadClassifier(print),
    fetchBytes("pictures.bin"),
    fetchBytes("labels.bin"),
  ]);
  const rows = classifier.names.map((name) => {
    const row = fromTemplate("chance", byId("chances"));
    row.querySelector("span").textContent = name;
    return row;
  });

  function classify(caption) {
    const chances = classifier.classify(pen.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 0));
    chances.forEach((chance, index) => {
      rows[index].querySelector("meter").value = chance;
      rows[index].querySelector("output").value = `${Math.round(100 * chance)}%`;
    });
    byId("answer").textContent = classifier.names[chances.indexOf(Math.max(...chances))];
    byId("caption").textContent = caption;
  }

  offerPictures(pictures, labels, classifier.names, classify);
  allowDrawing(classify);
  byId("pictures").firstElementChild.click();
}

start().catch((error) => (byId("caption").textContent = `The classifier did not start: ${error.message}`));
