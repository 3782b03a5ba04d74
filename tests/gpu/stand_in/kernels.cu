// Hand-written kernels for the tests, in what CUDA C++ and HIP share.

extern "C" __global__ void __launch_bounds__(64) scale(int* x, int gain, int offset) {
  x[threadIdx.x] = x[threadIdx.x] * gain + offset;
}

struct Weights {
  char sign;
  double weight;
};

// Has parameters of every size and alignment.
extern "C" __global__ void mix(char a, double* y, short b, Weights weights, float c, long long d) {
  *y = a + b + weights.sign * weights.weight + c + d;
}

// Each thread writes where it is, as decimal digits.
extern "C" __global__ void locate(int* x) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  x[block * blockDim.x * blockDim.y * blockDim.z + thread] =
      blockIdx.z * 100000 + blockIdx.y * 10000 + blockIdx.x * 1000 + threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x;
}

// Reverses x by way of dynamic shared memory, from element `at` of that.
extern "C" __global__ void reverse(int* x, int at) {
  extern __shared__ int staged[];
  staged[at + threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = staged[at + blockDim.x - 1 - threadIdx.x];
}

// Every thread gets the sum of its warp.
extern "C" __global__ void sum_warps(int* x) {
  int sum = x[threadIdx.x];
  for (int distance = 1; distance < warpSize; distance *= 2) {
#ifdef __HIP__
    sum += __shfl_xor(sum, distance);
#else
    sum += __shfl_xor_sync(0xffffffff, sum, distance);
#endif
  }
  x[threadIdx.x] = sum;
}

extern "C" __global__ void add_atomically(float* x, float addend) { atomicAdd(x, addend); }

// The rest are there to go wrong.

// Without the barrier, this is right only if threads happen to run in ascending order.
extern "C" __global__ void spread_first(int* x, bool has_barrier) {
  __shared__ int first;
  if (threadIdx.x == 0) first = x[0];
  if (has_barrier) __syncthreads();
  x[threadIdx.x] = first;
}

extern "C" __global__ void diverge(int*, int) {
  if (threadIdx.x == 0) __syncthreads();
}

extern "C" __global__ void read_at_byte(int* x, int offset) { x[0] = *(int*)((char*)x + offset); }

extern "C" __global__ void read_address(int* x, const int* address) { x[0] = *address; }

extern "C" __global__ void give_address(int* x, unsigned long long* address) { *address = (unsigned long long)x; }
