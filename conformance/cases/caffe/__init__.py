"""Cases for Caffe layers, judged by OpenCV, or by Caffe's documentation where OpenCV lacks one."""
