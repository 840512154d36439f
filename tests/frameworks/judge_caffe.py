"""Runs each case in OpenCV 4's Caffe importer. See harness.py."""

import re

import cv2
import numpy as np
from judging import judge_all


def judge(folder):
    text = (folder / "case.prototxt").read_text()
    # OpenCV knows this layer as a PriorBox with widths and heights.
    text = text.replace('"PriorBoxClustered"', '"PriorBox"')
    files = (text.encode(), (folder / "case.caffemodel").read_bytes())
    net = cv2.dnn.readNetFromCaffe(*(np.frombuffer(content, np.uint8) for content in files))
    net.enableFusion(False)
    net.enableWinograd(False)
    for name, x in np.load(folder / "inputs.npz").items():
        net.setInput(cv2.Mat(x, wrap_channels=False), name)
    (outputs,) = net.forwardAndRetrieve([net.getLayerNames()[-1]])
    if '"DetectionOutput"' in text:  # Caffe lists them by label and then by score
        rows = outputs[0][0, 0]
        outputs = [rows[np.lexsort((-rows[:, 2], rows[:, 1]))][None, None]]
    tops = re.findall(r'top: "(.*)"', text)
    np.savez(folder / "outputs.npz", **dict(zip(tops, outputs, strict=False)))


if __name__ == "__main__":
    judge_all(judge)
