fn main() {
    muster_generator::build_library(muster_generator::Family::Standard, "libmpi_abi.so.1");
}
