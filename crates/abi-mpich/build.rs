fn main() {
    muster_generator::build_library(muster_generator::Family::Mpich, "libmpi.so.12");
}
