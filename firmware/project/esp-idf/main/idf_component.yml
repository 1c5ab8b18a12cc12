# Pin this to the version in your product. It brings ESP-NN with it.
dependencies:
  espressif/esp-tflite-micro: "^1.3.0"
