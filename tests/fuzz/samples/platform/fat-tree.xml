<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="tree" prefix="n" radical="0-3" suffix="" speed="1Gf" bw="100Gbps" lat="1us"
           topology="FAT_TREE" topo_parameters="2;2,2;1,2;1,1"/>
</platform>
