import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import weka.classifiers.Classifier;
import weka.core.Attribute;
import weka.core.FastVector;
import weka.core.Instance;
import weka.core.Instances;

/**
 * Cross-validated predictions of the WEKA classifiers named as arguments, for weka_agreement.py.
 *
 * <p>Each input line is a table, as rows "fold,class,x,y,..." joined by ";". Each output line holds
 * the predicted classes of one table by one classifier.
 */
public class WekaPredictions {
  public static void main(String[] classifiers) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      double[][] rows = Arrays.stream(line.split(";"))
          .map(row -> Arrays.stream(row.split(",")).mapToDouble(Double::parseDouble).toArray())
          .toArray(double[][]::new);
      for (String classifier : classifiers) {
        System.out.println(Arrays.toString(crossValidate(classifier, rows)));
      }
    }
  }

  static int[] crossValidate(String name, double[][] rows) throws Exception {
    int[] predicted = new int[rows.length];
    for (int fold = 0; fold < countCodes(rows, 0); fold++) {
      Instances train = emptyTable(rows[0].length - 2, countCodes(rows, 1));
      for (double[] row : rows) {
        if (row[0] != fold) train.add(instance(row, train));
      }
      Classifier classifier = Classifier.forName(name, new String[0]);
      classifier.buildClassifier(train);
      for (int i = 0; i < rows.length; i++) {
        if (rows[i][0] != fold) continue;
        Instance test = instance(rows[i], train);
        test.setClassMissing();
        predicted[i] = (int) classifier.classifyInstance(test);
      }
    }
    return predicted;
  }

  static int countCodes(double[][] rows, int field) {
    return 1 + (int) Arrays.stream(rows).mapToDouble(row -> row[field]).max().getAsDouble();
  }

  static Instances emptyTable(int width, int classCount) {
    FastVector classes = new FastVector();
    for (int code = 0; code < classCount; code++) classes.addElement("c" + code);
    FastVector attributes = new FastVector();
    for (int column = 0; column < width; column++) {
      attributes.addElement(new Attribute("x" + column));
    }
    attributes.addElement(new Attribute("class", classes));
    Instances table = new Instances("projection", attributes, 0);
    table.setClassIndex(width);
    return table;
  }

  static Instance instance(double[] row, Instances table) {
    double[] cells = Arrays.copyOfRange(row, 2, row.length + 1);
    cells[cells.length - 1] = row[1];
    Instance instance = new Instance(1, cells);
    instance.setDataset(table);
    return instance;
  }
}
