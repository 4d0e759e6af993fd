// A slab of tissue with two rectangular inclusions. Straight sides make the regions exact on any mesh.
// gmsh -2 -format msh41 meshes/inclusion.geo
size = 0.125;

// Draws the rectangle [left, right] x [bottom, top] as curve loop `first`, from its lower left corner.
Macro Outline
  Point(first) = {left, bottom, 0, size};
  Point(first + 1) = {right, bottom, 0, size};
  Point(first + 2) = {right, top, 0, size};
  Point(first + 3) = {left, top, 0, size};
  For side In {0:3}
    Line(first + side) = {first + side, first + (side + 1) % 4};
  EndFor
  Curve Loop(first) = {first:first + 3};
Return

first = 1; left = 0; right = 2; bottom = 0; top = 1;
Call Outline;
first = 5; left = 0.4; right = 0.8; bottom = 0.45; top = 0.75;
Call Outline;
first = 9; left = 1.2; right = 1.6; bottom = 0.25; top = 0.55;
Call Outline;

Plane Surface(1) = {1, 5, 9};
Plane Surface(2) = {5};
Plane Surface(3) = {9};

Physical Surface("tissue") = {1};
Physical Surface("lesion") = {2};
Physical Surface("cyst") = {3};
Physical Curve("top") = {3};
Physical Curve("walls") = {1, 2, 4};
