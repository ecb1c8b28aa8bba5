// Solves a pose graph in space with Ceres, for BenchmarkPoseGraph.
//
// It reads the numbers of poses and edges, each pose, and each edge as its two
// vertices, the measured pose, tau and kappa. It writes the least cost, the
// iterations, and the processor seconds of the median one and of the whole solve.
#include <ceres/ceres.h>

#include <algorithm>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <vector>

struct Pose {
  Eigen::Vector3d t;
  Eigen::Quaterniond q;
};

std::istream& operator>>(std::istream& in, Pose& p) {
  in >> p.t.x() >> p.t.y() >> p.t.z() >> p.q.x() >> p.q.y() >> p.q.z() >> p.q.w();
  p.q.normalize();
  return in;
}

struct Edge {
  int from, to;
  Pose measured;
  double move_weight, twist_weight;

  template <typename T>
  bool operator()(const T* ta, const T* qa, const T* tb, const T* qb, T* r) const {
    using Vector = Eigen::Matrix<T, 3, 1>;
    Eigen::Map<const Vector> from_t(ta), to_t(tb);
    Eigen::Map<const Eigen::Quaternion<T>> from_q(qa), to_q(qb);
    Eigen::Map<Vector> move(r), twist(r + 3);
    move = move_weight * (to_t - from_t - from_q * measured.t.cast<T>());
    twist = twist_weight * ((from_q * measured.q.cast<T>()).conjugate() * to_q).vec();
    return true;
  }
};

double processorSeconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

// Iteration 0 only evaluates, and iteration 1 analyses the pattern, so neither is timed.
struct Timer : ceres::IterationCallback {
  std::vector<double> times;
  double last = 0;

  ceres::CallbackReturnType operator()(const ceres::IterationSummary& it) override {
    if (it.iteration > 1) times.push_back(processorSeconds() - last);
    last = processorSeconds();
    return ceres::SOLVER_CONTINUE;
  }
};

int main() {
  size_t n, m;
  std::cin >> n >> m;
  std::vector<Pose> poses(n);
  std::vector<Edge> edges(m);
  for (Pose& p : poses) std::cin >> p;
  for (Edge& e : edges) {
    double tau, kappa;
    std::cin >> e.from >> e.to >> e.measured >> tau >> kappa;
    e.move_weight = std::sqrt(tau);
    e.twist_weight = std::sqrt(8 * kappa);
  }
  if (!std::cin) return 1;

  double start = processorSeconds();
  ceres::Problem problem;
  auto* rotations = new ceres::EigenQuaternionManifold;
  for (Pose& p : poses) problem.AddParameterBlock(p.q.coeffs().data(), 4, rotations);
  for (const Edge& e : edges) {
    Pose &a = poses[e.from], &b = poses[e.to];
    problem.AddResidualBlock(new ceres::AutoDiffCostFunction<Edge, 6, 3, 4, 3, 4>(new Edge(e)), nullptr,
                             a.t.data(), a.q.coeffs().data(), b.t.data(), b.q.coeffs().data());
  }
  problem.SetParameterBlockConstant(poses[0].t.data());
  problem.SetParameterBlockConstant(poses[0].q.coeffs().data());

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  options.num_threads = 1;
  Timer timer;
  options.callbacks.push_back(&timer);
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  double whole = processorSeconds() - start;

  if (summary.termination_type != ceres::CONVERGENCE || timer.times.empty()) return 1;
  std::sort(timer.times.begin(), timer.times.end());
  std::cout << std::setprecision(10) << 2 * summary.final_cost << ' ' << summary.iterations.size() - 1 << ' '
            << timer.times[timer.times.size() / 2] << ' ' << whole << '\n';
}
