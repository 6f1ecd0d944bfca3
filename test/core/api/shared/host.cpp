extern "C" int likeliest_digit();

int main() { return likeliest_digit() == 7 ? 0 : 1; }
