package main

func lastPositions() {}
