fn main() {
    muster_generator::build_library(muster_generator::Family::OpenMpi, "libmpi.so.40");
}
