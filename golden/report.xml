<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="3" failures="2" errors="0">
  <testsuite name="conformance net.onnx" tests="3" failures="2" errors="0">
    <testcase classname="net.onnx" name="ir" />
    <testcase classname="net.onnx" name="vpu">
      <failure message="Pow &quot;/backbone/stem/norm/square&quot;: overflow: too large">net.onnx against onnxruntime
inputs: 0.png, 1.png, 2.png, 3.png, 4.png, 5.png and 1 more
blob: compiled with --repair
task: classify (8 classes)

  ir         pass  1.0e-07
  vpu        fail  inf      first
                            second
             warn  2.0e-02  1.png
             fail  inf      2.png
least headroom: 0.728x at Pow "/backbone/stem/norm/square" (0 to 90000)
estimated speed: about 8 ms and 120 frames a second
FP16 holds for inputs up to 199 in size, and fails from 227
repair: the error goes from NaN or inf to 0.5, which is still above 0.05
  Pow "p": scaled by 2^-6
note: a note of two lines
warning: a constant is lost
  Add "eps": lost constant: 0

FAILED at the vpu level on 2.png: it differs
  Pow "/backbone/stem/norm/square": overflow: too large
    values: 0 to 90000
    in the blob: stages 1 to 2
    try: --repair
  the graph changed:
  - a
  + b</failure>
    </testcase>
    <testcase classname="net.onnx" name="baseline">
      <failure message="the run departs from its baseline">net.onnx against onnxruntime
inputs: 0.png, 1.png, 2.png, 3.png, 4.png, 5.png and 1 more
blob: compiled with --repair
task: classify (8 classes)

  ir         pass  1.0e-07
  vpu        fail  inf      first
                            second
             warn  2.0e-02  1.png
             fail  inf      2.png
least headroom: 0.728x at Pow "/backbone/stem/norm/square" (0 to 90000)
estimated speed: about 8 ms and 120 frames a second
FP16 holds for inputs up to 199 in size, and fails from 227
repair: the error goes from NaN or inf to 0.5, which is still above 0.05
  Pow "p": scaled by 2^-6
note: a note of two lines
warning: a constant is lost
  Add "eps": lost constant: 0

FAILED at the vpu level on 2.png: it differs
  Pow "/backbone/stem/norm/square": overflow: too large
    values: 0 to 90000
    in the blob: stages 1 to 2
    try: --repair
  the graph changed:
  - a
  + b</failure>
    </testcase>
    <system-out>net.onnx against onnxruntime
inputs: 0.png, 1.png, 2.png, 3.png, 4.png, 5.png and 1 more
blob: compiled with --repair
task: classify (8 classes)

  ir         pass  1.0e-07
  vpu        fail  inf      first
                            second
             warn  2.0e-02  1.png
             fail  inf      2.png
least headroom: 0.728x at Pow "/backbone/stem/norm/square" (0 to 90000)
estimated speed: about 8 ms and 120 frames a second
FP16 holds for inputs up to 199 in size, and fails from 227
repair: the error goes from NaN or inf to 0.5, which is still above 0.05
  Pow "p": scaled by 2^-6
note: a note of two lines
warning: a constant is lost
  Add "eps": lost constant: 0

FAILED at the vpu level on 2.png: it differs
  Pow "/backbone/stem/norm/square": overflow: too large
    values: 0 to 90000
    in the blob: stages 1 to 2
    try: --repair
  the graph changed:
  - a
  + b</system-out>
  </testsuite>
</testsuites>
