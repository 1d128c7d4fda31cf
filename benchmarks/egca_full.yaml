# yaml-language-server: $schema=../pipelines/schema.json
# 9,000 of MNIST's digits, at 14 × 14 pixels.
study: egca
seed: 0
images: {path: "${STUDYLINE_OPEN_DATA}/vision_control/images/mnist_9000.npz"}
preparation: {size: 14}
training: {steps: 4000}
variants:
  slowest: {design: {eigenvalue: 0.5}}
  slower: {design: {eigenvalue: 1}}
  faster: {design: {eigenvalue: 8}}
  jacobi: {design: {family: jacobi}}
  noise: {training: {formulation: noise}}
  unet: {network: {architecture: unet}, training: {steps: 1000, batch_size: 32}}
report:
  title: EGCA on MNIST
