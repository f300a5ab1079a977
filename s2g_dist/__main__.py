from s2g_dist.cli import main

if __name__ == "__main__":
    main()
