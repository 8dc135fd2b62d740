struct alignas(64) CacheLine {
    char bytes[64];
};

int main()
{
    delete new int;
    delete[] new int[3];
    delete new CacheLine;
}
