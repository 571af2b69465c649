fn main() {
    muster_generator::build_calls();
}
