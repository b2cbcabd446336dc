const float FACTOR = 0.5;
