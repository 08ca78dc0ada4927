<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="direct" name="Influenza without an eclipse phase">
    <notes>
      <p xmlns="http://www.w3.org/1999/xhtml">Written from the equations of Baccam, Beauchemin, Macken, Hayden and Perelson (2006), Journal of Virology 80, 7590-7599. Time is in days.</p>
    </notes>
    <listOfCompartments>
      <compartment id="cell" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="T" name="target cells" compartment="cell" initialAmount="400000000" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="I" name="cells that make virus" compartment="cell" initialAmount="0" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="V" name="virus, in TCID50 per ml of nasal wash" compartment="cell" initialAmount="0.08" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="beta" value="2.7e-05" constant="true"/>
      <parameter id="p" value="0.012" constant="true"/>
      <parameter id="delta" value="4" constant="true"/>
      <parameter id="c" value="3" constant="true"/>
      <parameter id="blocked" name="the share of release that the drug blocks, from 30 hours on" value="0" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="infection" reversible="false">
        <listOfReactants>
          <speciesReference species="T" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="I" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="V"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> beta </ci>
              <ci> T </ci>
              <ci> V </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="death" reversible="false">
        <listOfReactants>
          <speciesReference species="I" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> delta </ci>
              <ci> I </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="release" reversible="false">
        <listOfProducts>
          <speciesReference species="V" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="I"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <piecewise>
                <piece>
                  <apply>
                    <minus/>
                    <cn type="integer"> 1 </cn>
                    <ci> blocked </ci>
                  </apply>
                  <apply>
                    <gt/>
                    <csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/time"> time </csymbol>
                    <cn> 1.25 </cn>
                  </apply>
                </piece>
                <otherwise>
                  <cn type="integer"> 1 </cn>
                </otherwise>
              </piecewise>
              <ci> p </ci>
              <ci> I </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="clearance" reversible="false">
        <listOfReactants>
          <speciesReference species="V" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> c </ci>
              <ci> V </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
